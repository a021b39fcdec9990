"""Transforms from fixed to moving space: ITK files, displacement fields and elastix results."""

import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...errors import InputError
from ..text import read_text, require_file
from ..volumes import in_dimension, read_image, read_voxels
from .elastix import is_elastix, read_elastix
from .itk_text import AS_GRID, PointMap, parse_itk_text

TEXT_SUFFIXES = (".tfm", ".txt", ".xfm")  # ITK would read MINC's .xfm, and take its RAS for LPS.
BINARY_SUFFIXES = (".h5", ".hdf5", ".hdf", ".mat")


def read_registration(
    fixed_path: Path, moving_path: Path, transform_path: Path, invert: bool = False
) -> tuple[sitk.Image, sitk.Image, sitk.Transform | PointMap]:
    """The two images, in the transform's dimension, and the transform."""
    transform = read_transform(transform_path)
    if invert:
        transform = _inverse(transform, transform_path.name)
    fixed, moving = read_image(fixed_path), read_image(moving_path)
    d = transform.GetDimension() if isinstance(transform, sitk.Transform) else fixed.GetDimension()
    fixed = in_dimension(fixed, d, fixed_path.name, transform_path.name)
    return fixed, in_dimension(moving, d, moving_path.name, transform_path.name), transform


def _inverse(transform: sitk.Transform | PointMap, name: str) -> sitk.Transform:
    if isinstance(transform, sitk.Transform) and transform.IsLinear():
        with suppress(RuntimeError):
            return transform.GetInverse()
    raise InputError(f"{name} has no exact inverse; swap the fixed and moving images instead.")


def read_transform(path: str | Path) -> sitk.Transform | PointMap:
    path = Path(path)
    require_file(path)
    if path.suffix.lower() in BINARY_SUFFIXES:
        return _read_binary(path)
    if path.suffix.lower() not in TEXT_SUFFIXES:
        return _read_field(path)
    text = read_text(path)
    if not is_elastix(text) and not re.search(r"Transform\s*:", text):
        raise InputError(
            f"{path.name} is neither an ITK nor an elastix transform; "
            "convert a bare matrix or another tool's file to .tfm, which fixes its space."
        )
    try:
        return read_elastix(path) if is_elastix(text) else parse_itk_text(text, path.name)
    except InputError:
        raise
    except (IndexError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"The transform in {path.name} is damaged or incomplete.") from error


def _read_binary(path: Path) -> sitk.Transform:
    with tempfile.TemporaryDirectory() as folder:
        # ITK knows these formats only by a lower-case suffix.
        if path.suffix.islower():
            readable = path
        else:
            readable = shutil.copyfile(path, Path(folder) / f"transform{path.suffix.lower()}")
        try:
            return sitk.ReadTransform(str(readable))
        except RuntimeError as error:
            raise InputError(_why_unreadable(path.name, str(error))) from error


def _why_unreadable(name: str, itk_message: str) -> str:
    unknown = re.search(r'Could not create an instance of "?([A-Za-z0-9]+)', itk_message)
    kind = unknown[1] if unknown else ""
    if kind in ("ThinPlateSplineKernelTransform", "BSplineDeformableTransform"):
        return f"{name} holds a {kind}, which is read only as text; save it from Slicer as .tfm."
    if kind.endswith("Transform"):
        return f"{name} holds a {kind}, which cannot be read here; {AS_GRID}."
    return f"{name} is damaged or is not an ITK transform; an FSL matrix must be converted to .tfm."


def _read_field(path: Path) -> sitk.Transform:
    field = read_voxels(path)
    tags = {key: field.GetMetaData(key).strip() for key in field.GetMetaDataKeys()}
    if field.GetNumberOfComponentsPerPixel() != field.GetDimension():
        raise InputError(
            f"{path.name} is not an ITK displacement field, which has one vector per voxel; "
            "give the transform that the registration wrote, converted to ITK's format."
        )
    if tags.get("displacement field type") == "modeling":
        raise InputError(f"{path.name} maps moving to fixed, the wrong way; {AS_GRID}.")
    if not np.isfinite(sitk.GetArrayViewFromImage(field)).all():
        raise InputError(f"The displacement field {path.name} has values that are not numbers.")
    return sitk.DisplacementFieldTransform(sitk.Cast(field, sitk.sitkVectorFloat64))
