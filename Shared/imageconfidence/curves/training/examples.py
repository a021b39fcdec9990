"""Training examples: a rough outline on a slice whose finished contour is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from ..geometry import polygons, raster
from ..inputs.label_images import choose_axis, labelled_block
from ..inputs.problem import ContourProblem
from ..inputs.rings import Ring
from ..inputs.stack import Stack, Window
from ..learned.columns import FEWEST_COLUMNS
from ..simulation import ellipse_like, following_the_image, largest_piece, roughen, without_an_end

SMALLEST = 25  # pixels
_CLOSEST = 0.7  # pixels


@dataclass(frozen=True)
class FinishedSlice:
    """The largest piece of one structure on one slice."""

    stack: Stack
    label: int
    index: int
    window: Window
    mask: np.ndarray

    def boundary(self, mask: np.ndarray | None = None) -> np.ndarray:
        return self.window.to_plane(raster.longest_boundary(self.mask if mask is None else mask))

    def holds(self, points: np.ndarray) -> np.ndarray:
        """How far inside each point is, from 0 to 1 across the boundary's pixel."""
        return raster.values_at(np.pad(self.mask * 1.0, 1), self.window.to_pixels(points) + 1 + 1j)


@dataclass(frozen=True)
class TrainingExample:
    problem: ContourProblem
    answer: FinishedSlice
    truth: np.ndarray  # the finished boundary
    true_roughness: float

    @property
    def unaided(self) -> ContourProblem:
        """Without pins or a stated roughness, as a first run is."""
        return replace(self.problem, paths=(), roughness=None, column_count=None)


def finished_slices(
    image: sitk.Image, label: sitk.Image, axis: int | None = None
) -> list[FinishedSlice]:
    """Every slice of every structure, leaving out slivers at the ends."""
    labels, corner = labelled_block(image, label)
    stack = Stack(image, choose_axis(image, labels) if axis is None or labels.ndim == 2 else axis)
    first, block = stack.locate_block(labels, corner)
    planes = stack.arrange(labels)
    corners = block.to_plane(np.array([0, complex(block.shape[1] - 1, block.shape[0] - 1)]))
    found = []
    for value in np.unique(planes[planes != 0]):
        areas = (planes == value).sum(axis=(1, 2))
        window = stack.window(corners, np.sqrt(areas.max() / np.pi) * stack.pixel)
        for k in np.flatnonzero(areas >= max(SMALLEST, 0.2 * areas.max())):
            mask = np.zeros(window.shape, bool)
            mask[block.within(window)] = largest_piece(planes[k] == value)
            if mask.sum() >= SMALLEST:
                found.append(FinishedSlice(stack, int(value), first + int(k), window, mask))
    return found


def simulate(
    answer: FinishedSlice, others: Sequence[FinishedSlice], rng: np.random.Generator
) -> TrainingExample:
    """An example in a random style. The case's `others` slices lend real outlines."""
    neighbours = [
        other
        for other in others
        if other.label == answer.label and 0 < abs(other.index - answer.index) <= 2
    ]
    style = rng.random()
    if neighbours and style < 0.2:
        outline = neighbours[rng.integers(len(neighbours))].boundary()
        if polygons.contains(outline, answer.boundary().mean()):
            return example(answer, outline, rng)
    if rng.random() < (0.06 if others else 0.25):
        return example(answer, ellipse_like(answer.boundary(), rng), rng)
    if rng.random() < 0.12:
        pixels = answer.stack.read(answer.index, answer.window)
        followed = following_the_image(answer.mask, pixels, rng)
        if (followed & answer.mask).sum() > answer.mask.sum() / 2:
            return example(answer, answer.boundary(followed), rng)
    amount = (
        rng.uniform(0.07, 0.25)
        if style > (0.3 if neighbours else 0.2)
        else np.exp(rng.uniform(-4.2, -2.5))
    )
    # No two readers agree more closely than this, and a model must not learn that they do.
    amount = max(amount, _CLOSEST / polygons.equal_area_radius(answer.mask.sum()))
    drawn = without_an_end(answer.mask, rng) if rng.random() < 0.4 else answer.mask
    rough = roughen(drawn, answer.stack.spacing, amount, rng)
    return example(answer, answer.boundary(rough), rng)


def example(
    answer: FinishedSlice, outline: np.ndarray, rng: np.random.Generator
) -> TrainingExample:
    """Some examples come with pins, and some with a user's own guess at the roughness."""
    truth = answer.boundary()
    if rng.random() < 0.3:  # drawn as a curve, not painted
        outline = polygons.smooth(outline, answer.stack.pixel, 128)
    ring = Ring(answer.label, answer.index, outline)
    misses = polygons.distance_to(truth, polygons.resample(outline, 64))
    true_roughness = max(float(np.sqrt(np.mean(misses**2))), 0.25 * answer.stack.pixel)
    stated = true_roughness * rng.lognormal(0.05, 0.25) if rng.random() < 0.12 else None
    pins = rng.choice(truth, rng.integers(1, 7)) if rng.random() < 0.2 else np.zeros(0)
    problem = ContourProblem(answer.stack, ring, list(pins[:, None]), stated, FEWEST_COLUMNS)
    return TrainingExample(problem, answer, truth, true_roughness)


def pick(answers: Sequence[FinishedSlice], rng: np.random.Generator) -> FinishedSlice:
    """Larger slices more often, as they hold more of the structure."""
    areas = np.array([answer.mask.sum() for answer in answers])
    return answers[rng.choice(len(answers), p=areas / areas.sum())]


def draw(answers: Sequence[FinishedSlice], rng: np.random.Generator) -> TrainingExample:
    return simulate(pick(answers, rng), answers, rng)
