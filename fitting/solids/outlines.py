"""What people and programs make of a structure: slight errors, rough ones, and mistakes."""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from fitting.solids.scenes import Scene, between, noise
from imageconfidence.curves.geometry import raster
from imageconfidence.images import bounding_box


@dataclass(frozen=True)
class Outline:
    given: np.ndarray
    meant: np.ndarray  # on every slice, and without mistakes
    roughness: float  # mm
    is_rough: bool


def outline(scene: Scene, mistakes: float, rng: np.random.Generator) -> Outline:
    """With so many `mistakes` on average, if it is complete and careful."""
    is_sparse = rng.random() < 0.45
    is_rough = rng.random() < (0.25 if is_sparse else 0.08)
    pixel, radius = scene.spacing[1], scene.radius
    roughness = min(between(0.3, 1.3, rng) * max(pixel, radius / 45), 0.06 * radius + 0.3 * pixel)
    roughness *= rng.random() > 0.2
    if is_rough:
        roughness = max(rng.uniform(0.08, 0.17) * radius, pixel)
    meant = _redrawn(scene, roughness, is_rough, rng) if roughness else scene.truth
    given = meant
    for _ in range(rng.poisson(0.08 if is_sparse or is_rough else mistakes)):
        if given.any():
            given = given ^ _mistake(scene, given, rng)
    if is_sparse and given.any():
        given = given & _drawn_on(given, scene.spacing, rng)
    return Outline(given, meant, max(roughness, 0.25 * pixel), is_rough)


def overruled(scene: Scene, drawn: Outline, rng: np.random.Generator) -> tuple[Scene, Outline]:
    """The user wants a piece that they left out, or a part that the image speaks against."""
    pieces, number = ndimage.label(drawn.meant)
    lacking = pieces == rng.integers(1, number + 1) if number > 1 else drawn.meant
    if 0.02 < lacking.sum() / drawn.meant.sum() < 0.5 and (drawn.given & ~lacking).sum() > 8:
        return scene, replace(drawn, given=drawn.given & ~lacking)
    count, grows = max(int(between(0.02, 0.2, rng) * scene.truth.sum()), 3), rng.random() < 0.5
    part = (_flooded, _flooded, _brushed)[rng.integers(3)](scene, scene.truth, count, grows, rng)
    if not grows:
        near = ndimage.binary_dilation(part, iterations=2)
        part |= near & drawn.meant & ~scene.truth
    truth, meant = (np.where(part, grows, mask) for mask in (scene.truth, drawn.meant))
    others = None if scene.others is None else scene.others & ~truth
    return replace(scene, truth=truth, others=others), replace(drawn, meant=meant)


def _redrawn(scene: Scene, error: float, is_rough: bool, rng: np.random.Generator) -> np.ndarray:
    spacing, radius = scene.spacing, scene.radius
    box = bounding_box(scene.truth, int(3 * error / spacing[1]) + 2)
    truth = scene.truth[box]
    distance = np.full(truth.shape, 4 * error + spacing[0], np.float32)
    for plane, section in zip(distance, truth, strict=True):
        if section.any() and not section.all():
            plane[:] = raster.signed_distance(section, (spacing[2], spacing[1]))
    widths = radius * rng.uniform(0.15, 0.6) / spacing
    if is_rough or rng.random() < 0.25:  # each slice by itself
        widths[0] *= rng.random() ** 2
    if is_rough or rng.random() < 0.3:
        distance = ndimage.gaussian_filter(
            distance, [0, *(error * rng.uniform(0.5, 2) / spacing[1:])]
        )
    if len(distance) > 1 and spacing[0] < 3 * error:  # the error has a part across the slices
        distance /= np.hypot(1, np.gradient(distance, spacing[0], axis=0))
    field = noise(truth.shape, widths, rng)
    meant = np.zeros_like(scene.truth)
    meant[box] = distance < error * (field + rng.normal(0, 0.45)) / 1.1
    return meant


def _drawn_on(mask: np.ndarray, spacing: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A few planes, along one axis or several."""
    axes = [[0], [0, 1, 2], [0, rng.integers(1, 3)], [rng.integers(1, 3)]]
    axes = axes[rng.choice(4, p=[0.88, 0.05, 0.04, 0.03])]
    drawn = np.zeros_like(mask)
    for axis in axes:
        used = np.flatnonzero(np.moveaxis(mask, axis, 0).any(axis=(1, 2)))
        gap = max(len(used) / between(2.5, 14, rng), 1.6 + (axis > 0) * 3)
        # Most people outline to within a gap of each end, or closer. Some stop far short.
        furthest = rng.choice([0.3 * gap, gap, 0.45 * len(used)], p=[0.58, 0.32, 0.1])
        short = rng.random(2) * furthest + rng.random(2) * 2
        first, last = used[0] + int(short[0]), used[-1] - int(short[1])
        steps = gap * (
            rng.uniform(0.3, 1.7, len(used)) if rng.random() < 0.7 else np.ones(len(used))
        )
        planes = (first + np.cumsum([0, *steps])).round().astype(int)
        planes = [*planes[planes < last], last]
        if first >= last or rng.random() < (0.7 if len(axes) > 1 else 0.05):
            planes = [used[int(len(used) * rng.uniform(0.3, 0.7))]]
        elif rng.random() < 0.06:  # just a start, on close planes
            planes = used[int(len(used) * rng.uniform(0.3, 0.6)) :: rng.integers(2, 5)][:2].tolist()
        np.moveaxis(drawn, axis, 0)[planes] = True
        if rng.random() < (0.5 if axes != [0] and len(axes) == 1 else 0.03):  # with a thick brush
            drawn |= np.roll(drawn, 1, axis)
    return drawn


def _mistake(scene: Scene, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The voxels to flip. No kind is a ball put on the surface, which the benchmark uses."""
    share, grows = between(0.015, 0.22, rng), rng.random() < 0.5
    count = max(int(share * mask.sum()), 3)
    kinds = _flooded, _cut_off, _slices, _brushed, _stray
    kind = kinds[rng.choice(len(kinds), p=[0.41, 0.1, 0.33, 0.12, 0.04])]
    return kind(scene, mask, count, grows, rng)


def _seed(scene: Scene, mask: np.ndarray, grows: bool, rng: np.random.Generator) -> np.ndarray:
    """On the surface; often where the image makes that mistake likely."""
    box = bounding_box(mask, 2)
    side = ~mask[box] if grows else mask[box]
    places = np.argwhere(side & ndimage.binary_dilation(~side)) + [each.start for each in box]
    if not len(places):
        return np.argwhere(mask)[0]
    tried = places[rng.integers(len(places), size=rng.choice([1, 3, 12]))]
    near = (tuple(slice(max(at - 1, 0), at + 2) for at in place) for place in tried)
    unlike = abs(np.array([scene.image[each].mean() for each in near]) - scene.image[mask].mean())
    return tried[unlike.argmin() if grows or rng.random() < 0.5 else unlike.argmax()]


def _around(scene: Scene, seed: np.ndarray, count: int) -> tuple[slice, ...]:
    reach = np.ceil(1.5 * np.cbrt(count * scene.spacing.prod()) / scene.spacing).astype(int)
    return tuple(slice(max(at - r, 0), at + r + 1) for at, r in zip(seed, reach, strict=True))


def _first(order: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    values = order[allowed]
    return (
        allowed
        & (
            order
            <= np.partition(values, min(count, len(values) - 1))[: count + 1].max(initial=-np.inf)
        )
        if len(values)
        else allowed
    )


def _front(
    scene: Scene, allowed: np.ndarray, seed: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """A front that is quickest through tissue like that at its seed, as in region growing."""
    box = _around(scene, seed, count)
    seed = seed - [side.start for side in box]
    grey = ndimage.gaussian_filter(scene.image[box], [0.3, 1, 1])
    unlike = (grey - grey[tuple(seed)]) / (grey.std() * between(0.25, 3, rng) + 1e-9)
    size = np.cbrt(count * scene.spacing.prod()) / scene.spacing
    speed = np.exp(rng.uniform(0.1, 0.9) * noise(grey.shape, size * rng.uniform(0.1, 0.4), rng))
    speed = sitk.GetImageFromArray(speed / (1 + unlike**2) * np.where(allowed[box], 1, 0.05))
    speed.SetSpacing((scene.spacing * np.exp(rng.normal(0, 0.25, 3)))[::-1].tolist())
    times = sitk.GetArrayFromImage(sitk.FastMarching(speed, [seed[::-1].tolist()]))
    reached = np.zeros_like(allowed)
    reached[box] = _first(times, allowed[box], count)
    return reached


def _flooded(
    scene: Scene, mask: np.ndarray, count: int, grows: bool, rng: np.random.Generator
) -> np.ndarray:
    return _front(scene, mask != grows, _seed(scene, mask, grows, rng), count, rng)


def _stray(
    scene: Scene, mask: np.ndarray, count: int, _: bool, rng: np.random.Generator
) -> np.ndarray:
    return _front(scene, ~mask, rng.integers(mask.shape), count // 4 + 1, rng)


def _cut_off(
    scene: Scene, mask: np.ndarray, count: int, _: bool, rng: np.random.Generator
) -> np.ndarray:
    """By a plane or a gently bent surface, as scissors or a network's patch leave it."""
    axes = np.ix_(
        *(
            np.arange(n, dtype=np.float32) * s
            for n, s in zip(mask.shape, scene.spacing, strict=True)
        )
    )
    heights = sum(axis * float(rng.normal()) for axis in axes)
    bend = noise(mask.shape, 0.5 * scene.radius / scene.spacing, rng)
    return _first(heights + max(rng.uniform(-0.3, 0.3), 0) * scene.radius * bend, mask, count)


def _slices(
    scene: Scene, mask: np.ndarray, count: int, grows: bool, rng: np.random.Generator
) -> np.ndarray:
    """Some left out, at an end or within, or one copied on past an end."""
    step, flipped = rng.choice([-1, 1]), np.zeros_like(mask)
    mask, areas = mask[::step], mask[::step].sum(axis=(1, 2))
    last = int(np.searchsorted(np.cumsum(areas), count * rng.choice([1, 1, 2])))
    kind = rng.random()
    if kind < 0.78:
        last = max(last, int(np.flatnonzero(areas)[0]) + 1)
        flipped[:last] = mask[:last]
    elif kind < 0.88:
        first = rng.choice(np.flatnonzero(areas))
        gap = slice(first, first + rng.integers(1, 4))
        flipped[gap] = mask[gap]
    else:
        last = min(last, len(mask) - 1)
        copied = slice(max(np.flatnonzero(areas)[0] - rng.integers(1, 4), 0), last)
        flipped[copied] = mask[last] & ~mask[copied]
    return flipped[::step]


def _brushed(
    scene: Scene, mask: np.ndarray, count: int, grows: bool, rng: np.random.Generator
) -> np.ndarray:
    """A block or a wedge, turned any way."""
    seed = _seed(scene, mask, grows, rng)
    box = _around(scene, seed, count)
    offsets = np.moveaxis(np.indices(mask[box].shape), 0, -1) + [s.start for s in box] - seed
    turn = Rotation.random(rng=rng).as_matrix() * np.exp(rng.normal(0, 0.3, 3))
    reach = np.linalg.norm(offsets * scene.spacing @ turn, rng.choice([1, np.inf]), axis=-1)
    flipped = np.zeros_like(mask)
    flipped[box] = _first(reach, mask[box] != grows, count)
    return flipped
