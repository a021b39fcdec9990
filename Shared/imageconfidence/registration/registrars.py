"""Plain mutual-information registrations, for training when a site brings none of its own."""

import numpy as np
import SimpleITK as sitk

from .simulation import Register

SAMPLES = 3000
START_ANGLES = np.radians(np.arange(-48, 49, 12))


def register_rigid(fixed: sitk.Image, moving: sitk.Image) -> sitk.Transform:
    """From the centres of mass and the best of a fan of rotations about each axis."""
    d = fixed.GetDimension()
    start = sitk.CenteredTransformInitializer(
        *(sitk.RescaleIntensity(image) for image in (fixed, moving)),
        sitk.Euler2DTransform() if d == 2 else sitk.Euler3DTransform(),
        sitk.CenteredTransformInitializerFilter.MOMENTS,
    )
    coarse = [_shrunk(image, 40) for image in (fixed, moving)]
    search = _method(coarse[0], start)
    turns = d * (d - 1) // 2
    steps = len(START_ANGLES) // 2 if d == 2 else 2
    search.SetOptimizerAsExhaustive([steps] * turns + [0] * d, START_ANGLES[-1] / steps)
    search.SetOptimizerScales([1.0] * (turns + d))
    search.Execute(*coarse)
    return _refined(fixed, moving, start)


def register_affine(fixed: sitk.Image, moving: sitk.Image) -> sitk.Transform:
    rigid = register_rigid(fixed, moving).Downcast()
    affine = sitk.AffineTransform(rigid.GetMatrix(), rigid.GetTranslation(), rigid.GetCenter())
    return _refined(fixed, moving, affine)


REGISTRATIONS: dict[str, Register] = {"rigid": register_rigid, "affine": register_affine}


def _refined(fixed: sitk.Image, moving: sitk.Image, transform: sitk.Transform) -> sitk.Transform:
    for across in (40, 100):
        images = [_shrunk(image, across) for image in (fixed, moving)]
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
