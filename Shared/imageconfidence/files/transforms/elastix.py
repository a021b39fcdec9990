"""elastix's TransformParameters files: linear transforms, cubic B-splines, and chains of them."""

import re
from pathlib import Path, PureWindowsPath

import numpy as np
import SimpleITK as sitk

from ...errors import InputError
from ..text import read_text

AS_FIELD = "write its displacement field with 'transformix -def all' and give that instead"
LINEAR = {
    ("EulerTransform", 2): sitk.Euler2DTransform,
    ("EulerTransform", 3): sitk.Euler3DTransform,
    ("SimilarityTransform", 2): sitk.Similarity2DTransform,
    ("SimilarityTransform", 3): sitk.Similarity3DTransform,
    ("AffineTransform", 2): lambda: sitk.AffineTransform(2),
    ("AffineTransform", 3): lambda: sitk.AffineTransform(3),
}
# Settings that change what the parameters mean, with the one value that is understood.
USUAL = {
    "HowToCombineTransforms": "Compose",
    "UseBinaryFormatForTransformationParameters": "false",
    "UseDirectionCosines": "true",
    "BSplineTransformSplineOrder": "3",
    "UseCyclicTransform": "false",
}

Settings = dict[str, list[str]]


def is_elastix(text: str) -> bool:
    return re.search(r'\(\s*Transform\s+"', text) is not None


def read_elastix(path: Path) -> sitk.Transform:
    """Raises KeyError, ValueError or RuntimeError if a file is damaged."""
    chain: list[sitk.Transform] = []
    seen: list[Path] = []
    while True:
        settings = _settings(read_text(path))
        chain.append(build_elastix(settings, path.name))
        seen.append(path.resolve())
        (initial,) = settings.get("InitialTransformParameterFileName") or settings.get(
            "InitialTransformParametersFileName", ["NoInitialTransform"]
        )
        if initial == "NoInitialTransform":
            return chain[0] if len(chain) == 1 else sitk.CompositeTransform(chain)
        path = _locate(initial, path, seen)


def _settings(text: str) -> Settings:
    entries = re.findall(
        r'^\s*\(\s*(\w+)\s((?:"[^"]*"|[^")])*)\)', "\n".join(text.splitlines()), re.M
    )
    return {
        key: [value.strip('"') for value in re.findall(r'"[^"]*"|\S+', values)]
        for key, values in entries
    }


def _locate(initial: str, path: Path, seen: list[Path]) -> Path:
    """elastix records the path as it was typed, so results that were moved look beside them."""
    name = PureWindowsPath(initial).name
    places = [path.parent / initial, Path(initial), path.parent / name]
    if re.fullmatch(r"TransformParameters\.[1-9]\d*\.txt", path.name):
        places.reverse()  # A later stage always follows the stage in its own folder.
    for place in places:
        if place.is_file() and place.resolve() not in seen:
            return place
    raise InputError(f"{path.name} starts from {initial}, which is missing; put it beside it.")


def build_elastix(settings: Settings, name: str) -> sitk.Transform:
    def numbers(key: str) -> list[float]:
        return np.asarray_chkfinite(settings[key], float).tolist()

    (kind,), d = settings["Transform"], int(settings["FixedImageDimension"][0])
    for key, usual in USUAL.items():
        if settings.get(key, [usual]) != [usual]:
            raise InputError(f"{name} sets {key} in a way that is not supported; {AS_FIELD}.")
    if kind == "TranslationTransform":
        transform = sitk.TranslationTransform(d)
    elif (kind, d) in LINEAR:
        transform = LINEAR[kind, d]()
        transform.SetCenter(numbers("CenterOfRotationPoint"))
        if (kind, d) == ("EulerTransform", 3):
            transform.SetComputeZYX(settings.get("ComputeZYX") == ["true"])
    elif kind in ("BSplineTransform", "RecursiveBSplineTransform"):
        direction = np.reshape(numbers("GridDirection"), (d, d)).T  # elastix lists it by column.
        spacing = numbers("GridSpacing")
        origin = numbers("GridOrigin") + (direction * spacing) @ numbers("GridIndex")
        transform = sitk.BSplineTransform(d)
        transform.SetFixedParameters([*numbers("GridSize"), *origin, *spacing, *direction.ravel()])
    else:
        raise InputError(f"{name} is an elastix {kind}, which is not supported; {AS_FIELD}.")
    parameters = numbers("TransformParameters")
    if len(parameters) != transform.GetNumberOfParameters():
        raise ValueError(kind)
    transform.SetParameters(parameters)
    return transform
