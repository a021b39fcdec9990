"""The labelled sets in a data folder, and the training examples drawn from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from fitting.curves.scenes import drawn_scene, inserted_scene, walled_scene
from imageconfidence.curves import simulation
from imageconfidence.curves.geometry import polygons
from imageconfidence.curves.inputs.outlines import read_outline
from imageconfidence.curves.inputs.problem import ContourProblem
from imageconfidence.curves.inputs.rings import nested_rings
from imageconfidence.curves.inputs.stack import Stack
from imageconfidence.curves.training import examples
from imageconfidence.curves.training.examples import FinishedSlice, TrainingExample
from imageconfidence.images import image_like


@dataclass(frozen=True)
class Source:
    anatomy: str
    folder: str
    share: float  # of the shipped model's examples
    image: str = "image"
    labels: tuple[str, ...] = ("label",)
    axes: tuple[int, ...] = (2,)
    cases: str = "case*"
    merge: bool = True  # all label values are one structure
    outlines: tuple[str, ...] = ()  # real ones, besides the other labels


RATERS = ("rater1", "rater2", "rater3", "rater4")
READERS = ("label", *(f"label_reader{number}" for number in range(2, 6)))
CROWD = tuple(f"crowd{number}" for number in range(1, 8))
AUTO = ("auto",)
# Only sets whose terms allow commercial use.
TRAINING = (
    Source("prostate", "prostate-mr-human", 0.045),
    Source("prostate", "prostate-mr-human", 0.01, labels=("zones",), cases="case01", merge=False),
    Source("thalamus", "thalamus-mr", 0.03, axes=(2, 2, 1, 0), cases="case03", merge=False),
    Source("thalamus", "thalamus-mr", 0.01, labels=("label2",), cases="case01", merge=False),
    Source("hippocampus", "hippocampus-mr", 0.045, axes=(0, 0, 0, 1, 2)),
    Source("hippocampus", "hippocampus-mr", 0.01, axes=(0, 2), merge=False),
    Source("nodule", "lung-nodule-ct-4raters", 0.09, labels=RATERS),
    Source("sarcoma", "limb-ct-pet-mr", 0.02, image="t1"),
    Source("sarcoma", "limb-ct-pet-mr", 0.01, image="ct"),
    Source("sarcoma", "fit/sarcoma-mr", 0.025),
    Source("sarcoma", "fit/sarcoma-pet", 0.025),
    Source("lung", "landmarks-lung-ct", 0.01, image="fixed", labels=("fixed_mask",)),
    Source("abdomen", "fit/abdomen-ct", 0.13, merge=False),
    Source("abdomen", "fit/spleen-ct-2d", 0.015, outlines=AUTO),
    Source("abdomen", "fit/kidney-mr-2d", 0.02, merge=False),
    Source("cell", "fit/cell-fibroblast-5raters", 0.045, labels=READERS, outlines=CROWD),
    Source("cell", "fit/cell-rabbit-muscle-5raters", 0.04, labels=READERS, outlines=CROWD),
    Source("brain", "fit/brain-tumour-mr-2d", 0.035, outlines=AUTO),
    Source("brain", "fit/ms-lesion-mr-2d", 0.03, outlines=AUTO),
    Source("brain", "fit/brain-oedema-ct-2d", 0.02, outlines=AUTO),
    Source("spine", "fit/lumbar-spine-mr-2d", 0.03, merge=False, outlines=AUTO),
    Source("breast", "fit/breast-us-breast", 0.02, outlines=AUTO),
    Source("breast", "fit/breast-us-busbra", 0.025),
    Source("carotid", "fit/carotid-us", 0.012, outlines=AUTO),
    Source("retina", "fit/faz-octa", 0.028, outlines=AUTO),
    Source("fetus", "fit/fetal-head-us", 0.015),
)
# Each has sets with real outlines, so that the others can learn from some.
FOLDS = (
    ("abdomen", "breast", "retina", "thalamus", "lung"),
    ("cell", "carotid", "prostate", "hippocampus", "spine"),
    ("brain", "sarcoma", "nodule", "fetus"),
)
REAL_SHARE = 0.5  # of a set's examples, where it has real outlines
DRAWN_SHARE, WALLED_SHARE, BLANK_SHARE = 0.12, 0.02, 0.01
INSERTED_PER_REAL = 0.08
SPECKS_PER_CASE = 6


def case_names(data: Path, source: Source) -> list[str]:
    paths = (data / source.folder).glob(f"{source.cases}_{source.image}.nii.gz")
    return sorted(path.name.split("_")[0] for path in paths)


@cache
def _read(path: Path) -> sitk.Image:
    return sitk.ReadImage(path, sitk.sitkFloat32)


@cache
def load(data: Path, source: Source, case: str, label_name: str) -> tuple[sitk.Image, sitk.Image]:
    """An image and its label on one grid: the label's, since PET's is too coarse to draw on."""
    folder = data / source.folder
    image = _read(folder / f"{case}_{source.image}.nii.gz")
    label = sitk.ReadImage(folder / f"{case}_{label_name}.nii.gz", sitk.sitkUInt8)
    if image.GetSize() != label.GetSize():
        image = sitk.Resample(image, label, useNearestNeighborExtrapolator=True)
    label.CopyInformation(image)
    return image, label > 0 if source.merge else label


@cache
def slices(data: Path, source: Source, case: str, label: str, axis: int) -> list[FinishedSlice]:
    """A single slice gives each of its pieces, as a structure of its own."""
    if not (data / source.folder / f"{case}_{label}.nii.gz").exists():
        return []
    image, labels = load(data, source, case, label)
    if image.GetDepth() == 1:
        labels = sitk.ScalarConnectedComponent(labels, labels > 0)
    return (
        examples.finished_slices(image, labels, axis)
        if np.any(sitk.GetArrayViewFromImage(labels))
        else []
    )


def restyled(example: TrainingExample, rng: np.random.Generator) -> TrainingExample:
    """As another scanner might show it: noisier, with another contrast, or inverted."""
    answer, problem = example.answer, example.problem
    # Cut round the outline, so that the cut says nothing of where the truth ends.
    own = answer.stack.window(problem.ring.polygon, 4 * problem.ring.radius)
    near = answer.stack.read(answer.index, answer.window)
    pixels = answer.stack.read(answer.index, own).astype(float)
    pixels = ((pixels - pixels.min()) / (np.ptp(pixels) + 1e-9)) ** rng.lognormal(0, 0.3)
    if rng.random() < 0.4:
        spread = near.std() / (np.ptp(near) + 1e-9)
        pixels += rng.uniform(0, 0.35) * spread * rng.standard_normal(pixels.shape)
    image = sitk.GetImageFromArray((-pixels if rng.random() < 0.3 else pixels).astype(np.float32))
    image.SetSpacing(answer.stack.spacing)
    stack, shift = Stack(image), own.to_plane(np.zeros(1))[0]
    window = answer.window
    window = replace(window, column=window.column - own.column, row=window.row - own.row)
    answer = replace(answer, stack=stack, index=0, window=window)
    ring = replace(problem.ring, index=0, polygon=problem.ring.polygon - shift)
    paths = [path - shift for path in problem.paths]
    problem = replace(problem, stack=stack, ring=ring, paths=paths)
    return replace(example, problem=problem, answer=answer, truth=example.truth - shift)


def draw(
    data: Path, source: Source, count: int, rng: np.random.Generator
) -> Iterator[TrainingExample]:
    names = case_names(data, source)
    while count > 0:
        case, axis = str(rng.choice(names)), int(rng.choice(source.axes))
        label = str(rng.choice(source.labels))
        if not (found := slices(data, source, case, label, axis)):
            continue
        # Small organs and lesions as often as large ones.
        chosen = rng.choice(list({answer.label for answer in found}))
        answer = examples.pick([answer for answer in found if answer.label == chosen], rng)
        rivals, example = [name for name in source.labels + source.outlines if name != label], None
        if rivals and rng.random() < REAL_SHARE:
            rival = str(rng.choice(rivals))
            example = _outlined_by(slices(data, source, case, rival, axis), rival, answer, rng)
        example = example or examples.simulate(answer, found, rng)
        yield restyled(example, rng) if rng.random() < 0.4 else example
        count -= 1


def _outlined_by(
    pieces: list[FinishedSlice], name: str, answer: FinishedSlice, rng: np.random.Generator
) -> TrainingExample | None:
    """With someone else's real outline of the same piece, if they drew one."""
    for piece in (piece for piece in pieces if piece.index == answer.index):
        rows, columns = np.nonzero(piece.mask)
        shared = answer.holds(piece.window.to_plane(columns + 1j * rows)).sum()
        if shared > max(piece.mask.sum(), answer.mask.sum()) / 4:
            source = "automatic" if name in AUTO else "sketch" if name in CROWD else "careful"
            return replace(examples.example(answer, piece.boundary(), source, rng), real=True)
    return None


def specks(data: Path, source: Source, rng: np.random.Generator) -> Iterator[TrainingExample]:
    """Real outlines' pieces and holes that are too small to be finished slices, a few to a case."""
    for case in case_names(data, source) if source.outlines else ():
        name = str(rng.choice([*source.labels[1:], *source.outlines]))
        if not slices(data, source, case, name, 2):
            continue
        image, reference = load(data, source, case, "label")
        stack, rings, *_ = read_outline(image, load(data, source, case, name)[1] > 0, 2)
        truth, most = sitk.GetArrayFromImage(reference)[0] > 0, examples.SMALLEST * stack.pixel**2
        small = [ring for ring in rings if polygons.area(ring.polygon) < most]
        for ring in (small[k] for k in rng.permutation(len(small))[:SPECKS_PER_CASE]):
            window = stack.window(ring.polygon, 12 * stack.pixel)
            answer = FinishedSlice(stack, 1, 0, window, truth[window.box] != ring.is_hole)
            problem = ContourProblem(
                stack, ring, beside=[each for each in rings if each is not ring]
            )
            yield TrainingExample(problem, answer, ring.polygon, stack.pixel, real=True)


def _walled(rng: np.random.Generator) -> list[TrainingExample]:
    """The rim and the hole of a ring, each outlined to within a part of the wall."""
    image, rim, hole, wall = walled_scene(rng)
    stack, error = Stack(image), wall * rng.uniform(0, 0.55) ** 2 * (rng.random() < 0.75)
    answers = [FinishedSlice(stack, 1, 0, stack.whole, mask) for mask in (rim, hole)]
    drawn = [simulation.redrawn(mask, error, rng) if error else mask for mask in (rim, hole)]
    if not drawn[1].any() or (drawn[1] & ~ndimage.binary_erosion(drawn[0])).any():
        return []
    rings = nested_rings(1, 0, [answers[0].boundary(mask) for mask in drawn])
    made = [
        examples.example(a, r.polygon, "careful", rng) for a, r in zip(answers, rings, strict=True)
    ]
    return [
        replace(each, problem=replace(each.problem, ring=ring, beside=[other]))
        for each, ring, other in zip(made, rings, rings[::-1], strict=True)
    ]


def _blank(rng: np.random.Generator) -> list[TrainingExample]:
    """In an image that shows nothing."""
    image, label = drawn_scene(rng)
    noise = simulation.smooth_noise(image.GetSize()[::-1], rng.choice([0, 0, 1]), rng)
    return _generated((image_like(noise * (rng.random() < 0.7), image), label), rng)


def _generated(scene: tuple[sitk.Image, ...], rng: np.random.Generator) -> list[TrainingExample]:
    return [examples.simulate(answer, [], rng) for answer in examples.finished_slices(*scene)]


def training_examples(
    data: Path, count: int, seed: int = 0, only: tuple[str, ...] = (), generated: float = 1.0
) -> list[tuple[str, TrainingExample]]:
    """Each example with the anatomy that its image shows.

    Of about `count`, those of the anatomies in `only`, and a share of the `generated` ones.
    """
    rng = np.random.default_rng(seed)
    drawn = []
    for source in (each for each in TRAINING if each.anatomy in only or not only):
        for example in draw(data, source, round(source.share * count), rng):
            made, answer = [example], example.answer
            if rng.random() < INSERTED_PER_REAL:
                centre = answer.stack.whole.to_pixels(example.truth).mean()
                pixels = answer.stack.read(answer.index, answer.stack.whole)
                made += _generated(
                    inserted_scene(pixels, np.r_[centre.imag, centre.real], rng), rng
                )
            drawn += [(source.anatomy, example) for example in made]
    for _ in range(round(DRAWN_SHARE * generated * count)):
        drawn += [("none", example) for example in _generated(drawn_scene(rng), rng)]
    for share, make in ((WALLED_SHARE, _walled), (BLANK_SHARE, _blank)):
        drawn += [
            ("none", example)
            for _ in range(round(share * generated * count))
            for example in make(rng)
        ]
    return drawn
