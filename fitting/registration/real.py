"""The real landmark pairs, and their registrations by SimpleITK and elastix, cached on disk."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from imageconfidence.files.transforms.elastix import build_elastix
from imageconfidence.images import grey_values, image_like

TOOLS = ("SimpleITK affine", "SimpleITK B-spline", "elastix affine", "elastix B-spline")


@dataclass
class RealPair:
    name: str
    fixed: sitk.Image
    moving: sitk.Image
    fixed_points: np.ndarray
    moving_points: np.ndarray


def read(path: Path) -> sitk.Image:
    image = sitk.ReadImage(path)
    return image_like(grey_values(sitk.GetArrayViewFromImage(image)), image)


def real_pairs(data: Path) -> Iterator[RealPair]:
    def points(path: Path) -> np.ndarray:
        return np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2, 3))

    lung, sides = data / "landmarks-lung-ct", ("fixed", "moving")
    yield RealPair(
        "lung",
        *(read(lung / f"case01_{side}.nii.gz") for side in sides),
        *(points(lung / f"case01_{side}_points.csv") for side in sides),
    )
    brain = data / "landmarks-brain-mr"
    for cases in combinations((1, 2, 3), 2):
        yield RealPair(
            "brain {}-{}".format(*cases),
            *(read(brain / f"case0{case}_image.nii.gz") for case in cases),
            *(points(brain / f"case0{case}_points.csv") for case in cases),
        )


def registered(pair: RealPair, tool: str, cache: Path) -> sitk.Transform:
    """The pair's transform by one of TOOLS. A B-spline starts from the same tool's affine."""
    path = cache / f"{pair.name} {tool}.h5".replace(" ", "_")
    if not path.exists():
        program, kind = tool.split()
        start = registered(pair, f"{program} affine", cache) if kind == "B-spline" else None
        register = by_elastix if program == "elastix" else by_simpleitk
        cache.mkdir(parents=True, exist_ok=True)
        sitk.WriteTransform(register(pair.fixed, pair.moving, start), path)
    return sitk.ReadTransform(path)


def by_simpleitk(
    fixed: sitk.Image, moving: sitk.Image, affine: sitk.Transform | None
) -> sitk.Transform:
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetShrinkFactorsPerLevel([4, 2])
    method.SetSmoothingSigmasPerLevel([3, 1])
    if affine is None:
        transform = sitk.CenteredTransformInitializer(fixed, moving, sitk.AffineTransform(3))
        method.SetMetricSamplingPercentagePerLevel([0.2, 0.04], seed=1)
        method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.01, 150, 0.6, 1e-8)
        method.SetOptimizerScalesFromPhysicalShift()
    else:
        extent = np.multiply(fixed.GetSize(), fixed.GetSpacing())
        transform = sitk.BSplineTransformInitializer(fixed, [round(e / 50) for e in extent])
        method.SetMetricSamplingPercentagePerLevel([0.2, 0.03], seed=1)
        method.SetMovingInitialTransform(affine)
        method.SetOptimizerAsLBFGSB(1e-7, 20, maximumNumberOfFunctionEvaluations=30)
    method.SetInitialTransform(transform, inPlace=True)
    method.Execute(fixed, moving)
    return transform if affine is None else sitk.CompositeTransform([affine, transform])


def as_itk(image: sitk.Image) -> object:
    import itk

    converted = itk.image_from_array(sitk.GetArrayFromImage(image).astype(np.float32))
    converted.SetOrigin(image.GetOrigin())
    converted.SetSpacing(image.GetSpacing())
    converted.SetDirection(itk.matrix_from_array(np.reshape(image.GetDirection(), (3, 3))))
    return converted


def run_elastix(fixed: sitk.Image, moving: sitk.Image, stages: list[str]) -> object:
    """Elastix's default parameter maps, except that no result image is resampled."""
    import itk

    parameters = itk.ParameterObject.New()
    for stage in stages:
        settings = parameters.GetDefaultParameterMap(stage)
        settings["WriteResultImage"] = ["false"]
        settings["AutomaticTransformInitialization"] = ["true"]
        parameters.AddParameterMap(settings)
    method = itk.ElastixRegistrationMethod.New(as_itk(fixed), as_itk(moving))
    method.SetParameterObject(parameters)
    method.SetLogToConsole(False)
    method.Update()
    return method.GetTransformParameterObject()


def by_elastix(
    fixed: sitk.Image, moving: sitk.Image, affine: sitk.Transform | None
) -> sitk.Transform:
    stages = ["affine"] if affine is None else ["affine", "bspline"]
    result = run_elastix(fixed, moving, stages)

    built = [
        build_elastix(
            {key: list(values) for key, values in result.GetParameterMap(i).items()}, name
        )
        for i, name in enumerate(stages)
    ]
    return built[0] if affine is None else sitk.CompositeTransform(built[::-1])
