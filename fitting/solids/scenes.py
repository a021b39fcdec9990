"""Structures in 3D images to train on: real ones seen anew, and generated ones."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, special
from scipy.spatial.transform import Rotation

from fitting.curves.labelled_sets import Source, case_names, load
from imageconfidence.curves.solid.lattice import gaussian_basis, mapped, radius_of

# Only sets whose terms allow commercial use.
SOURCES = (
    Source("abdomen", "fit/abdomen-ct", 0.45, merge=False),
    Source("sarcoma", "limb-ct-pet-mr", 0.04, image="t1"),
    Source("sarcoma", "limb-ct-pet-mr", 0.02, image="ct"),
    Source("sarcoma", "fit/sarcoma-mr", 0.11),
    Source("sarcoma", "fit/sarcoma-pet", 0.14),
    Source("prostate", "prostate-mr-human", 0.06),
    Source("hippocampus", "hippocampus-mr", 0.05),
    Source("thalamus", "thalamus-mr", 0.04, cases="case03", merge=False),
    Source("lung", "landmarks-lung-ct", 0.03, image="fixed", labels=("fixed_mask",)),
    Source("nodule", "lung-nodule-ct-4raters", 0.06, labels=("rater1", "rater2")),
)
REAL, INSERTED, FOUND = 0.6, 0.14, 0.1  # shares; the rest are drawn
LOOSE_SHARE, CARRIED_SHARE = 0.12, 0.14
_MOST_VOXELS = 1.2e6


@dataclass(frozen=True)
class Scene:
    image: np.ndarray
    spacing: np.ndarray
    truth: np.ndarray
    others: np.ndarray | None = None

    def as_image(self) -> sitk.Image:
        image = sitk.GetImageFromArray(self.image.astype(np.float32))
        image.SetSpacing(self.spacing[::-1].tolist())
        return image

    @property
    def radius(self) -> float:
        return radius_of(self.truth.sum() * self.spacing.prod())


def noise(shape: tuple[int, ...], widths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of unit variance, smooth over so many voxels along each axis."""
    bases = [gaussian_basis(*each) for each in zip(shape, widths, strict=True)]
    return mapped(rng.standard_normal([b.shape[1] for b in bases], np.float32), bases)


def between(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@cache
def cases(data: Path, source: Source, held_out: bool) -> list[str]:
    """Every fifth patient is kept from the networks, to fit what is built on them."""
    names = case_names(data, source)
    if source.anatomy == "sarcoma" and source.folder != "fit/sarcoma-pet":
        return [] if held_out else names
    # The first PET scans are of the patients in the other sarcoma sets.
    first = 9 if source.anatomy == "sarcoma" else 4
    return [name for k, name in enumerate(names) if (k >= first and k % 5 == 4) == held_out]


def scene(data: Path, rng: np.random.Generator, held_out: bool, without: tuple[str, ...]) -> Scene:
    kind = rng.random()
    if kind > REAL + INSERTED + FOUND:
        return _drawn(rng)
    usable = [s for s in SOURCES if cases(data, s, held_out) and s.anatomy not in without]
    shares = np.array([s.share if kind < REAL else 1 + 2 * (s.anatomy == "lung") for s in usable])
    source = usable[rng.choice(len(usable), p=shares / shares.sum())]
    case, label = rng.choice(cases(data, source, held_out)), rng.choice(source.labels)
    real = _real(data, source, str(case), str(label), kind >= REAL, rng)
    if kind >= REAL:
        real = _inserted(real, rng) if kind < REAL + INSERTED else _found(real, rng)
    real = _restyled(real, rng)
    if is_loose := rng.random() < LOOSE_SHARE:
        real = _loosely_read(real, rng)
    return _carried(real, rng) if rng.random() < (0.7 if is_loose else CARRIED_SHARE) else real


@cache
def _structures(data: Path, source: Source, case: str, label: str) -> list[tuple]:
    """Each one's value, the corners of its box and its radius."""
    labels = load(data, source, case, label)[1]
    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.ComputePerimeterOff()
    shapes.Execute(labels)
    found = []
    for value in shapes.GetLabels():
        first, size = np.reshape(shapes.GetBoundingBox(value), (2, 3))
        corners = [(first - 0.5 + size * np.array(end)).tolist() for end in np.ndindex(2, 2, 2)]
        corners = np.array([labels.TransformContinuousIndexToPhysicalPoint(c) for c in corners])
        found.append((value, corners, shapes.GetEquivalentSphericalRadius(value)))
    return found


def _real(
    data: Path, source: Source, case: str, label: str, as_ground: bool, rng: np.random.Generator
) -> Scene:
    """On another grid: turned, bent, stretched, and finer or coarser."""
    image, labels = load(data, source, case, label)
    found = _structures(data, source, case, label)
    radii = np.array([each[2] for each in found])  # or most would be a few slices thick
    value, corners, radius = found[rng.choice(len(found), p=radii / radii.sum())]
    spacing, axes = np.array(image.GetSpacing()), np.reshape(image.GetDirection(), (3, 3))
    if as_ground:
        radius = between(5, 18, rng) * spacing[0]
        corners = rng.dirichlet(np.ones(8)) @ corners + rng.uniform(-1, 1, (8, 3)) * 1.5 * radius
    is_tilted = rng.random() < (0.7 if spacing[2] < 1.6 * spacing[0] else 0.15)
    is_tilted &= source.anatomy != "nodule"
    turn = Rotation.random(rng=rng) if is_tilted else Rotation.from_euler("z", 7 * rng.random())
    axes = axes @ turn.as_matrix()
    spacing[:2] *= between(0.7, 1.5, rng) * np.exp(rng.normal(0, 0.08, 2))
    spacing[2] *= between(0.5, 2, rng) if is_tilted else rng.choice([1 / 3, 1, 1, 1, 1, 2])
    spacing[2] = max(spacing[2], 0.6 * spacing[0]) if is_tilted else spacing[2]
    if spacing[2] > radius / 1.8 and not is_tilted:
        spacing[2] = image.GetSpacing()[2]
    local = (corners - image.GetOrigin()) @ axes
    low, high = local.min(axis=0) - radius, local.max(axis=0) + radius
    low[2], high[2] = low[2] - 0.4 * radius, high[2] + 0.4 * radius
    ends = (np.array([*np.ndindex(2, 2, 2)]) * (np.array(image.GetSize()) - 1)).tolist()
    ends = (np.array([*map(image.TransformIndexToPhysicalPoint, ends)]) - image.GetOrigin()) @ axes
    low, high = np.maximum(low, ends.min(axis=0)), np.minimum(high, ends.max(axis=0))
    low[2] = np.round(low[2] / spacing[2]) * spacing[2]  # on the slices that were labelled
    most = _MOST_VOXELS * rng.choice([0.4, 1, 3], p=[0.6, 0.33, 0.07])
    spacing[:2] *= max(np.sqrt(np.prod((high - low) / spacing) / most), 1)
    size = np.maximum((high - low) / spacing + 1.01, 1).astype(int).tolist()
    grid = (image.GetOrigin() + axes @ low).tolist(), spacing.tolist(), axes.ravel().tolist()
    bend = sitk.Transform()
    if rng.random() < 0.6:
        knots = np.maximum((high - low) / (0.35 * radius), 1).astype(int) + 2
        moves = [noise(tuple(knots[::-1]), np.full(3, 2.0), rng) for _ in range(2 + is_tilted)]
        moves = np.stack(moves, -1) @ axes.T[: len(moves)] * rng.uniform(0, 0.2) * radius
        moves = sitk.GetImageFromArray(moves, isVector=True)
        moves.SetOrigin(grid[0])
        moves.SetDirection(grid[2])
        moves.SetSpacing([0.35 * radius] * 3)
        bend = sitk.DisplacementFieldTransform(moves)

    def on_grid(values: sitk.Image, how: int) -> np.ndarray:
        return sitk.GetArrayFromImage(
            sitk.Resample(values, size, bend, how, *grid, 0, sitk.sitkFloat32, True)
        )

    truth = on_grid(labels == value, sitk.sitkLinear) > 0.5
    others = None
    if len(found) > 1 and rng.random() < 0.4:
        others = (on_grid(labels, sitk.sitkNearestNeighbor) > 0) & ~truth
        others &= ~ndimage.binary_dilation(truth, np.ones((1, 3, 3))) | (rng.random() < 0.8)
    stretch = np.exp(rng.normal(0, 0.12, 3))
    stretch[2] = stretch[1]
    return Scene(on_grid(image, sitk.sitkLinear), spacing[::-1] * stretch, truth, others)


def _restyled(scene: Scene, rng: np.random.Generator) -> Scene:
    """As another scanner or sequence might show it."""
    low, high = np.percentile(scene.image[:, ::4, ::4], [0.5, 99.5])
    image = (scene.image - np.float32(low)) / np.float32(high - low + 1e-6)
    widths = scene.radius / scene.spacing
    if rng.random() < 0.4:
        knots = rng.integers(3, 8)
        greys = np.linspace(0, 1, knots) * rng.random() + rng.normal(0, 0.3, knots)
        image = np.interp(image, np.linspace(0, 1, knots), greys).astype(np.float32)
    if rng.random() < 0.25:
        soft = ndimage.gaussian_filter(scene.truth.astype(np.float32), (0.3, 0.8, 0.8))
        image += soft * rng.normal(0, 0.15)
    if rng.random() < 0.4:
        image = (image + 0.3) * np.exp(rng.uniform(0, 0.2) * noise(image.shape, 1.5 * widths, rng))
    if rng.random() < 0.3:
        image = ndimage.gaussian_filter(image, rng.uniform(0, [0.7, 1.5, 1.5]))
    if rng.random() < 0.4:
        image += between(0.01, 0.12, rng) * rng.standard_normal(image.shape, np.float32)
    return Scene(image, scene.spacing, scene.truth, scene.others)


def _level(shape: tuple[int, ...], widths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Negative inside a round, long, hollow or scattered shape. A radius is `widths` voxels."""
    axes = [(np.arange(n) - n / 2) / w for n, w in zip(shape, widths, strict=True)]
    axes = np.ix_(*(each.astype(np.float32) for each in axes))
    is_upright, kind = rng.random() < 0.35, rng.random()
    turn = np.eye(3) if is_upright else Rotation.random(rng=rng).as_matrix()

    def ball(centre: np.ndarray, radii: np.ndarray) -> np.ndarray:
        rows = (turn / radii[:, None]).tolist()
        moved = [axis - float(at) for axis, at in zip(axes, centre, strict=True)]
        along = (sum(a * r for a, r in zip(moved, row, strict=True)) for row in rows)
        return (np.sqrt(sum(each**2 for each in along)) - 1) * float(radii.min())

    radii = np.exp(rng.normal(0, 0.25, 3) * (rng.random() < 0.8))
    if kind < 0.1:  # a tube, which may leave the image
        radii = np.array([rng.uniform(2, 12), *[rng.uniform(0.3, 0.8)] * 2])
    level = ball(np.zeros(3), radii)
    if 0.14 < kind < 0.36:  # several pieces or lobes
        size = rng.uniform(0.25, 0.8)
        spread = np.array([1.4, *[rng.choice([0.05, 0.9])] * 2])
        centres = rng.uniform(-1, 1, (rng.integers(2, 6), 3)) * spread
        level = np.minimum.reduce([ball(c, radii * size * rng.uniform(0.6, 1.2)) for c in centres])
    elif 0.36 < kind < 0.43:  # a wall
        level = np.maximum(level, -ball(rng.normal(0, 0.12, 3), radii * rng.uniform(0.6, 0.9)))
    elif 0.43 < kind < 0.48:  # a stack of blocks, as vertebrae are
        period = rng.uniform(0.6, 1.4)
        gaps = abs((axes[0] + rng.random()) % period - period / 2) - rng.uniform(0.3, 0.45) * period
        level = np.maximum(ball(np.zeros(3), np.array([20, 0.8, 0.8])), gaps)
        level = np.maximum(level, abs(axes[0]) - rng.uniform(0.8, 1.8))
    elif 0.5 < kind < 0.525:  # with flat ends
        level = np.maximum(
            ball(np.zeros(3), radii * [9, 1, 1]), abs(axes[0]) - rng.uniform(0.4, 1.4)
        )
    lumps = max(rng.uniform(-0.06, 0.17), 0) * (0.4 if 0.36 < kind < 0.5 else 1)
    return level + np.float32(lumps) * noise(shape, widths * rng.uniform(0.15, 0.6), rng)


def _inserted(ground: Scene, rng: np.random.Generator) -> Scene:
    """A lesion, often a faint one, in a real image."""
    shape = ground.image.shape
    radius = np.median(shape * ground.spacing) / rng.uniform(4.5, 6)
    widths = radius / ground.spacing
    level = _level(shape, widths, rng)
    near = ground.image[level < 0.4]
    if near.size < 30:
        return ground
    scale = near.std() + 1e-6
    lesion = np.percentile(near, rng.uniform(50, 100)) if rng.random() < 0.5 else np.median(near)
    lesion = lesion + scale * rng.normal(0, 0.8)
    lesion = lesion + scale * rng.uniform(0.03, 0.35) * noise(
        shape, widths * rng.uniform(0, 0.3), rng
    )
    shown = special.expit(-level * widths[1] / rng.uniform(0.2, 1)) * min(1, rng.uniform(0.3, 3))
    truth = _as_read(level, widths, rng.uniform(0, 1), rng)
    return Scene(ground.image + shown * (lesion - ground.image), ground.spacing, truth)


def _found(ground: Scene, rng: np.random.Generator) -> Scene:
    """Whatever the real image shows at its middle: a muscle, a bone, a loop of bowel."""
    shape = ground.image.shape
    widths = np.median(shape * ground.spacing) / rng.uniform(4, 6) / ground.spacing
    grey = ndimage.gaussian_filter(ground.image, np.maximum(widths * rng.uniform(0.03, 0.1), 0.4))
    level = _level(shape, widths, rng)
    if (level < 0).sum() < 30:
        return ground
    unlike = abs(grey - rng.choice(grey[level < 0]))
    unlike /= np.quantile(unlike[level < 0], rng.uniform(0.3, 0.8)) + 1e-6
    alike = ((unlike < 1) & (level < 0.4)).astype(np.float32)
    pieces = ndimage.label(ndimage.gaussian_filter(alike, widths * rng.uniform(0.06, 0.14)) > 0.55)
    largest = np.bincount(pieces[0].ravel(), minlength=2)[1:].argmax() + 1
    return Scene(ground.image, ground.spacing, pieces[0] == largest)


def _loosely_read(scene: Scene, rng: np.random.Generator) -> Scene:
    """As a target volume is: smooth, and often with a margin."""
    if not scene.truth.any():
        return scene
    widths = scene.radius / scene.spacing
    soft = ndimage.gaussian_filter(scene.truth.astype(np.float32), widths * rng.uniform(0.08, 0.25))
    level = special.ndtri(soft.clip(1e-3, 1 - 1e-3)) + rng.uniform(-0.1, 0.8)
    level += rng.uniform(0, 0.5) * noise(soft.shape, widths * rng.uniform(0.3, 0.7), rng)
    return replace(scene, truth=level > 0, others=None)


def _carried(scene: Scene, rng: np.random.Generator) -> Scene:
    """Drawn on another scan, in which the patient lay a little differently."""
    shift = scene.radius / scene.spacing * rng.normal(0, rng.uniform(0.03, 0.15), 3)
    matrices = [
        np.maximum(1 - abs(np.arange(n) - (np.arange(n) + step).clip(0, n - 1)[:, None]), 0)
        for n, step in zip(scene.image.shape, shift, strict=True)
    ]
    return replace(scene, image=mapped(scene.image, [each.astype("f4") for each in matrices]))


def _as_read(
    level: np.ndarray, widths: np.ndarray, slack: float, rng: np.random.Generator
) -> np.ndarray:
    """By a reader who strays from the edge by about `slack` pixels, a little anew on each slice."""
    stray = rng.normal(0.3, 0.7) + 0.7 * noise(level.shape, widths * [0.1, 0.3, 0.3], rng)
    return level < slack * stray / widths[1]


def _drawn(rng: np.random.Generator) -> Scene:
    spacing = np.array([1 if rng.random() < 0.5 else between(0.7, 6, rng), 1, 1])
    radius = max(rng.uniform(4, 15 * np.cbrt(spacing[0])), 2 * spacing[0])
    widths, is_plain = radius / spacing, rng.random() < 0.4
    shape = tuple((widths * rng.uniform([4, 4, 4], [7, 5, 5])).astype(int))
    level = _level(shape, widths, rng)

    def field(low: float, high: float) -> np.ndarray:
        return noise(shape, widths * rng.uniform(low, high), rng)

    image = np.zeros(shape, np.float32)
    for _ in range(0 if is_plain else rng.integers(1, 4)):  # some neighbours look just like it
        image[field(0.15, 0.8) > rng.uniform(0.2, 1.4)] = rng.choice([1, *rng.normal(0.4, 1, 3)])
    if not is_plain and rng.random() < 0.4:  # a layer of fat or a capsule
        image[level < rng.uniform(0.03, 0.2) + 0.08 * field(0.3, 0.8)] = rng.normal(0, 1.2)
    image[level < 0] = 1
    if not is_plain:
        if rng.random() < 0.4:  # uneven inside
            image[(level < -0.15) & (field(0.08, 0.3) > rng.uniform(0, 1.5))] = rng.normal(1, 0.7)
        image += rng.uniform(0, 0.2) * field(0.05, 0.6)
    blur = max(0, rng.uniform(-0.5, 1.3))
    image = ndimage.gaussian_filter(image, blur / spacing)
    if rng.random() < 0.15:  # an image that shows nothing
        image[:] = 0
    image += (
        between(0.02, 0.45, rng) * (rng.random() > 0.1) * rng.standard_normal(shape, np.float32)
    )
    return Scene(image, spacing, _as_read(level, widths, 0 if is_plain else rng.random(), rng))
