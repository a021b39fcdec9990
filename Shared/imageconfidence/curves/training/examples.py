"""Training examples: a rough outline on a slice whose finished contour is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from .. import simulation
from ..geometry import polygons, raster
from ..inputs.label_images import choose_axis, labelled_block
from ..inputs.problem import ContourProblem
from ..inputs.rings import Ring
from ..inputs.stack import Stack, Window
from ..learned.columns import FEWEST_COLUMNS

SMALLEST = 25  # pixels
# How often each style of outline is drawn, and what a user would call its source.
STYLES = {
    "rough": (0.44, "sketch"),
    "half wrong": (0.05, "sketch"),
    "resized": (0.04, "sketch"),
    "ellipse": (0.05, "sketch"),
    "another slice's": (0.1, "sketch"),
    "perfect": (0.07, "careful"),
    "redrawn": (0.13, "careful"),
    "along a grey level": (0.12, "automatic"),
}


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
    real: bool = False  # the outline is a person's or a tool's, and not simulated

    @property
    def unaided(self) -> ContourProblem:
        """Without pins or a stated roughness, as a first run is."""
        return replace(self.problem, paths=(), roughness=None, column_count=None, source=None)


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
            mask[block.within(window)] = simulation.largest_piece(planes[k] == value)
            if mask.sum() >= SMALLEST:
                found.append(FinishedSlice(stack, int(value), first + int(k), window, mask))
    return found


def simulate(
    answer: FinishedSlice, others: Sequence[FinishedSlice], rng: np.random.Generator
) -> TrainingExample:
    """An example in a random style. The case's `others` slices lend real outlines."""
    style = str(rng.choice(list(STYLES), p=[share for share, _ in STYLES.values()]))
    source, mask = STYLES[style][1], answer.mask
    near = [o for o in others if o.label == answer.label and 0 < abs(o.index - answer.index) <= 2]
    if style == "another slice's" and near:
        outline = near[rng.integers(len(near))].boundary()
        if polygons.contains(outline, answer.boundary().mean()):
            return example(answer, outline, source, rng)
    if style == "ellipse":
        return example(answer, simulation.ellipse_like(answer.boundary(), rng), source, rng)
    pixels = answer.stack.read(answer.index, answer.window)
    if style == "resized":
        mask = simulation.resized(mask, rng)
    elif style == "redrawn":
        mask = simulation.redrawn(mask, rng.lognormal(-0.2, 0.6), rng)
    elif style == "along a grey level":
        mask = simulation.following_the_image(mask, pixels, rng)
    elif style != "perfect":
        amount = rng.uniform(0.25, 0.4) if style == "half wrong" else rng.uniform(0.06, 0.25)
        mask = simulation.without_an_end(mask, rng) if rng.random() < 0.3 else mask
        mask = simulation.roughen(mask, answer.stack.spacing, amount, rng)
    if mask.any() and rng.random() < (0.08 if source == "sketch" else 0.3):
        mask = simulation.with_a_mistake(mask, pixels, rng)
        source = "automatic" if source == "careful" else source
    if (mask & answer.mask).sum() < answer.mask.sum() / 4:
        return simulate(answer, others, rng)
    return example(answer, answer.boundary(mask), source, rng)


def example(
    answer: FinishedSlice, outline: np.ndarray, source: str, rng: np.random.Generator
) -> TrainingExample:
    """Some examples come with pins, and some with the user's word on their roughness or source."""
    truth = answer.boundary()
    if rng.random() < 0.2:  # drawn as a curve, not painted
        outline = polygons.smooth(outline, 0.7 * answer.stack.pixel, max(len(outline), 64))
    ring = Ring(answer.label, answer.index, outline)
    misses = polygons.distance_to(truth, polygons.resample(outline, 64))
    true_roughness = max(float(np.sqrt(np.mean(misses**2))), 0.25 * answer.stack.pixel)
    stated = true_roughness * rng.lognormal(0.05, 0.25) if rng.random() < 0.08 else None
    pins = rng.choice(truth, rng.integers(1, 7)) if rng.random() < 0.12 else np.zeros(0)
    problem = ContourProblem(answer.stack, ring, list(pins[:, None]), stated, FEWEST_COLUMNS)
    problem = replace(problem, source=source if rng.random() < 0.15 else None)
    return TrainingExample(problem, answer, truth, true_roughness)


def pick(answers: Sequence[FinishedSlice], rng: np.random.Generator) -> FinishedSlice:
    """Larger slices more often, as they hold more of the structure."""
    areas = np.array([answer.mask.sum() for answer in answers])
    return answers[rng.choice(len(answers), p=areas / areas.sum())]


def draw(answers: Sequence[FinishedSlice], rng: np.random.Generator) -> TrainingExample:
    return simulate(pick(answers, rng), answers, rng)
