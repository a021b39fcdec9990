"""The labelled sets in a data folder, and the training examples drawn from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from fitting.curves.scenes import drawn_scene, inserted_scene
from imageconfidence.curves.inputs.stack import Stack
from imageconfidence.curves.training import examples
from imageconfidence.curves.training.examples import FinishedSlice, TrainingExample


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


RATERS = ("rater1", "rater2", "rater3", "rater4")
# Only sets whose terms allow commercial use.
TRAINING = (
    Source("prostate", "prostate-mr-human", 0.12),
    Source("prostate", "prostate-mr-human", 0.02, labels=("zones",), cases="case01", merge=False),
    Source("thalamus", "thalamus-mr", 0.06, axes=(2, 2, 1, 0), cases="case03", merge=False),
    Source("thalamus", "thalamus-mr", 0.02, labels=("label2",), cases="case01", merge=False),
    Source("hippocampus", "hippocampus-mr", 0.10, axes=(0, 0, 0, 1, 2)),
    Source("hippocampus", "hippocampus-mr", 0.02, axes=(0, 2), merge=False),
    Source("nodule", "lung-nodule-ct-4raters", 0.17, labels=RATERS),
    Source("sarcoma", "limb-ct-pet-mr", 0.07, image="t1"),
    Source("sarcoma", "limb-ct-pet-mr", 0.04, image="pet"),
    Source("sarcoma", "limb-ct-pet-mr", 0.03, image="ct"),
    Source("lung", "landmarks-lung-ct", 0.02, image="fixed", labels=("fixed_mask",)),
)
DRAWN_SHARE = 0.25
INSERTED_PER_REAL = 0.3


def case_names(data: Path, source: Source) -> list[str]:
    paths = (data / source.folder).glob(f"{source.cases}_{source.image}.nii.gz")
    return sorted(path.name.split("_")[0] for path in paths)


@cache
def load(data: Path, source: Source, case: str, label_name: str) -> tuple[sitk.Image, sitk.Image]:
    """An image and its label on one grid: the label's, since PET's is too coarse to draw on."""
    folder = data / source.folder
    image = sitk.ReadImage(folder / f"{case}_{source.image}.nii.gz", sitk.sitkFloat32)
    label = sitk.ReadImage(folder / f"{case}_{label_name}.nii.gz", sitk.sitkUInt8)
    if image.GetSize() != label.GetSize():
        image = sitk.Resample(image, label, useNearestNeighborExtrapolator=True)
    label.CopyInformation(image)
    return image, label > 0 if source.merge else label


@cache
def slices(data: Path, source: Source, case: str, label: str, axis: int) -> list[FinishedSlice]:
    return examples.finished_slices(*load(data, source, case, label), axis)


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
        label, rival = (str(name) for name in rng.choice(source.labels, 2))
        found = slices(data, source, case, label, axis)
        if not found:
            continue
        answer = examples.pick(found, rng)
        rivals = [s for s in slices(data, source, case, rival, axis) if s.index == answer.index]
        if rival != label and rivals and rng.random() < 0.55:
            example = examples.example(answer, rivals[0].boundary(), rng)
        else:
            example = examples.simulate(answer, found, rng)
        yield restyled(example, rng) if rng.random() < 0.5 else example
        count -= 1


def _generated(scene: tuple[sitk.Image, ...], rng: np.random.Generator) -> list[TrainingExample]:
    return [examples.simulate(answer, [], rng) for answer in examples.finished_slices(*scene)]


def training_examples(data: Path, count: int, seed: int = 0) -> list[tuple[str, TrainingExample]]:
    """Each example with the anatomy that its image shows."""
    rng = np.random.default_rng(seed)
    drawn = []
    for source in TRAINING:
        for example in draw(data, source, round(source.share * count), rng):
            made, answer = [example], example.answer
            if rng.random() < INSERTED_PER_REAL:
                centre = answer.stack.whole.to_pixels(example.truth).mean()
                pixels = answer.stack.read(answer.index, answer.stack.whole)
                made += _generated(
                    inserted_scene(pixels, np.r_[centre.imag, centre.real], rng), rng
                )
            drawn += [(source.anatomy, example) for example in made]
    for _ in range(round(DRAWN_SHARE * count)):
        drawn += [("none", example) for example in _generated(drawn_scene(rng), rng)]
    return drawn
