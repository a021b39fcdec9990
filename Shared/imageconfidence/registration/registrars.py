"""Plain mutual-information registrations, for training when a site brings none of its own."""

from collections.abc import Callable

import numpy as np
import SimpleITK as sitk

from ..progress import Tick, no_tick

SAMPLES = 3000
MOST_WEIGHED = 4_000_000  # voxels; the centre of mass of more takes too long to cancel
WIDEST_START = np.radians(48)


def register_rigid(fixed: sitk.Image, moving: sitk.Image, tick: Tick = no_tick) -> sitk.Transform:
    """From the centres of mass and the best of a fan of rotations about each axis."""
    levels = _levels(fixed, moving, tick)
    return _refined(fixed, levels, _start(fixed, moving, levels, tick), tick)


def register_affine(fixed: sitk.Image, moving: sitk.Image, tick: Tick = no_tick) -> sitk.Transform:
    levels = _levels(fixed, moving, tick)
    rigid = _refined(fixed, levels, _start(fixed, moving, levels, tick), tick)
    affine = sitk.AffineTransform(rigid.GetMatrix(), rigid.GetTranslation(), rigid.GetCenter())
    return _refined(fixed, levels, affine, tick)


REGISTRATIONS: dict[str, Callable[..., sitk.Transform]] = {
    "rigid": register_rigid,
    "affine": register_affine,
}


def _levels(fixed: sitk.Image, moving: sitk.Image, tick: Tick) -> list[list[sitk.Image]]:
    tick()
    return [[_shrunk(image, across) for image in (fixed, moving)] for across in (40, 100)]


def _start(
    fixed: sitk.Image, moving: sitk.Image, levels: list[list[sitk.Image]], tick: Tick
) -> sitk.Transform:
    tick()
    d, (coarse, finer) = fixed.GetDimension(), levels
    is_large = max(fixed.GetNumberOfPixels(), moving.GetNumberOfPixels()) > MOST_WEIGHED
    start = sitk.CenteredTransformInitializer(
        *map(sitk.RescaleIntensity, finer if is_large else (fixed, moving)),
        sitk.Euler2DTransform() if d == 2 else sitk.Euler3DTransform(),
        sitk.CenteredTransformInitializerFilter.MOMENTS,
    )
    tick()
    search = _method(coarse[0], start)
    turns, steps = d * (d - 1) // 2, 4 if d == 2 else 2
    search.SetOptimizerAsExhaustive([steps] * turns + [0] * d, WIDEST_START / steps)
    search.SetOptimizerScales([1.0] * (turns + d))
    search.Execute(*coarse)
    return start.Downcast()


def _refined(
    fixed: sitk.Image, levels: list[list[sitk.Image]], transform: sitk.Transform, tick: Tick
) -> sitk.Transform:
    for images in levels:
        tick()
        pixel = min(images[0].GetSpacing())
        method = _method(images[0], transform)
        method.SetOptimizerAsRegularStepGradientDescent(pixel / 2, pixel / 50, 40, 0.6, 1e-9)
        extent = np.multiply(fixed.GetSize(), fixed.GetSpacing())
        d, lever = fixed.GetDimension(), float(np.linalg.norm(extent)) / 4
        # Parameters that turn or stretch move a typical point `lever` times as far as a shift.
        method.SetOptimizerScales([lever**2] * (transform.GetNumberOfParameters() - d) + [1.0] * d)
        method.Execute(*images)
    return transform


def _method(fixed: sitk.Image, transform: sitk.Transform) -> sitk.ImageRegistrationMethod:
    method = sitk.ImageRegistrationMethod()
    method.SetNumberOfWorkUnits(1)  # the same answer on any number of cores
    method.SetMetricAsMattesMutualInformation(24)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(SAMPLES / fixed.GetNumberOfPixels(), 1), seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.MetricUseFixedImageGradientFilterOff()
    method.MetricUseMovingImageGradientFilterOff()
    method.SetInitialTransform(transform, inPlace=True)
    return method


def _shrunk(image: sitk.Image, across: int) -> sitk.Image:
    """About `across` pixels along the longest side."""
    size, spacing = np.array(image.GetSize()), np.array(image.GetSpacing())
    factors = np.round((size * spacing).max() / across / spacing)
    return sitk.BinShrink(image, np.clip(factors, 1, np.maximum(size // 4, 1)).astype(int).tolist())
