"""The paper's protocol: misalign an aligned pair by a known warp, then register it again."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import SimpleITK as sitk
from scipy.interpolate import BSpline

from ..errors import InputError
from ..images import apply_matrix, grey_values, image_like, index_to_world, is_colour
from ..progress import Progress, Tick, no_tick, silent
from .pair.lattice import along_axes
from .pair.voxels import slabs


@dataclass(frozen=True)
class Protocol:
    """Distances in mm. The rigid limits are the paper's, taking its pixels as millimetres."""

    translation: float = 10.0  # at most, per axis
    rotation: float = 50.0  # at most, in degrees
    warp: float = 2.0  # root mean square of the non-rigid part
    knot_spacing: float = 50.0
    noise: float = 0.02  # of the intensity range, added to each image on its own
    points: int = 60  # per pair

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            least = 1 if name in ("knot_spacing", "points") else 0
            if not least <= value < np.inf:
                what = name.replace("_", " ")
                raise InputError(f"The simulation's {what} must be {least} or more, not {value}.")


def misalign(
    fixed: sitk.Image,
    moving: sitk.Image,
    protocol: Protocol,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> tuple[sitk.Image, sitk.Image, sitk.Transform]:
    """A noisy fixed image, a warped noisy moving one, and the true moving-to-fixed transform."""
    tick = partial(progress, 0, "Simulating a misalignment")
    angle = rng.uniform(-protocol.rotation, protocol.rotation)
    shift = rng.uniform(-protocol.translation, protocol.translation, fixed.GetDimension())
    warp = random_warp(moving, protocol.warp, protocol.knot_spacing, rng)
    truth = sitk.CompositeTransform([rigid_motion(moving, angle, shift, rng), warp])
    noisy = []
    for image, motion in ((fixed, None), (moving, truth)):
        values = grey_values(sitk.GetArrayViewFromImage(image), is_colour(image), tick)
        tick()
        background = float(np.fmin.reduce(values, axis=None))
        values[np.isnan(values)] = background
        if motion is not None:
            _resample(values, image, motion, background, tick)
        add_noise(values, protocol.noise, rng, tick)
        noisy.append(image_like(values, image))
        tick()
    return noisy[0], noisy[1], truth


def add_noise(
    values: np.ndarray, share: float, rng: np.random.Generator, tick: Tick = no_tick
) -> None:
    """In place. `share` is of the intensity range."""
    low, high = np.percentile(values.ravel()[:: max(values.size // 100_000, 1)], [0.5, 99.5])
    for _, slab in slabs(values):
        tick()
        slab += rng.standard_normal(slab.shape, np.float32) * np.float32(share * (high - low))


def _resample(
    values: np.ndarray, like: sitk.Image, motion: sitk.Transform, background: float, tick: Tick
) -> None:
    """In place, a slab at a time."""
    tick()
    source = image_like(values, like)
    resampler = sitk.ResampleImageFilter()
    resampler.SetReferenceImage(source)
    resampler.SetTransform(motion)
    resampler.SetDefaultPixelValue(background)
    for start, slab in slabs(values):
        tick()
        corner = [0] * (values.ndim - 1) + [start]
        resampler.SetOutputOrigin(source.TransformIndexToPhysicalPoint(corner))
        resampler.SetSize(slab.shape[::-1])
        slab[:] = sitk.GetArrayFromImage(resampler.Execute(source))


def rigid_motion(
    image: sitk.Image, degrees: float, shift: np.ndarray, rng: np.random.Generator
) -> sitk.Transform:
    """A turn about the image's centre, about a random axis in 3D, and a shift."""
    centre = image.TransformContinuousIndexToPhysicalPoint([(n - 1) / 2 for n in image.GetSize()])
    if image.GetDimension() == 2:
        return sitk.Euler2DTransform(centre, np.radians(degrees), shift.tolist())
    axis = rng.standard_normal(3)
    axis /= np.linalg.norm(axis)
    return sitk.VersorRigid3DTransform(axis.tolist(), np.radians(degrees), shift.tolist(), centre)


def random_warp(
    image: sitk.Image, size: float, knot_spacing: float, rng: np.random.Generator
) -> sitk.Transform:
    """A cubic B-spline of `size` mm root mean square over the image, stored as a field."""
    d, step = image.GetDimension(), max(knot_spacing / 6, min(image.GetSpacing()))
    counts = np.ceil(np.multiply(image.GetSize(), image.GetSpacing()) / step).astype(int) + 3
    basis, matrices = BSpline.basis_element(np.arange(-2, 3), extrapolate=False), []
    for count in counts[::-1]:
        along = np.arange(count) * step / knot_spacing + rng.random()
        matrices.append(np.nan_to_num(basis(along[:, None] - np.arange(-1, along[-1] + 2))))
    # A cubic B-spline keeps 151/315 of its coefficients' variance along each axis.
    deviation = size / np.sqrt(d * (151 / 315) ** d)
    coefficients = rng.normal(0, deviation, (d, *(matrix.shape[1] for matrix in matrices)))
    vectors = np.moveaxis(along_axes(coefficients, matrices), 0, -1)
    field = sitk.GetImageFromArray(vectors, isVector=True)
    corner = apply_matrix(index_to_world(image), -0.5 - step / np.array(image.GetSpacing()))
    field.SetOrigin(corner.tolist())
    field.SetSpacing([step] * d)
    field.SetDirection(image.GetDirection())
    return sitk.DisplacementFieldTransform(field)
