"""ITK's text transform files, including the two kinds that SimpleITK cannot read itself."""

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...errors import InputError

PointMap = Callable[[np.ndarray], np.ndarray]
AS_GRID = "in Slicer's Transforms module, convert it to a grid transform and save that as .h5"


@dataclass(frozen=True)
class _Entry:
    kind: str
    dimension: int
    parameters: np.ndarray
    fixed: np.ndarray


def parse_itk_text(text: str, name: str) -> sitk.Transform | PointMap:
    """Raises ValueError or RuntimeError if the text is damaged."""
    entries = [_entry(block) for block in re.split(r"(?<![#\w])Transform\s*:", text)[1:]]
    kinds = [entry.kind for entry in entries]
    if any(kind.startswith("Inverse") for kind in kinds):
        raise InputError(f"{name} holds an inverted warp that only Slicer evaluates; {AS_GRID}.")
    if kinds == ["ThinPlateSplineKernelTransform"]:
        return _thin_plate(entries[0])
    if any("Kernel" in kind for kind in kinds):
        raise InputError(f"{name} holds a landmark warp that cannot be read here; {AS_GRID}.")
    if len(kinds) > 1 and kinds[0] == "CompositeTransform":
        return sitk.CompositeTransform([_built(entry) for entry in entries[1:]])
    if len(kinds) == 2 and kinds[0] == "BSplineDeformableTransform":
        return _with_bulk(entries[0], _built(entries[1]))
    if len(kinds) > 1:
        raise InputError(
            f"{name} lists {len(kinds)} transforms without saying how they combine; "
            "keep one, or save them as a composite transform."
        )
    (entry,) = entries
    return _built(entry)


def _entry(block: str) -> _Entry:
    def numbers(title: str) -> np.ndarray:
        found = re.search(rf"\b{title}\s*:([^\r\n]*)", block)
        if not found and not kind.startswith(("Composite", "Identity")):
            raise ValueError(title)
        return np.array(found[1].split() if found else [], float)

    kind, _, dimension, *_ = block.split()[0].split("_")
    return _Entry(kind, int(dimension), numbers("Parameters"), numbers("FixedParameters"))


def _built(entry: _Entry) -> sitk.Transform:
    """Only ITK's reader can make a transform from its class name, so it gets a clean file."""
    kind = entry.kind.replace("BSplineDeformable", "BSpline")
    lines = [
        "#Insight Transform File V1.0",
        f"Transform: {kind}_double_{entry.dimension}_{entry.dimension}",
        "Parameters: " + " ".join(map(repr, entry.parameters.tolist())),
        "FixedParameters: " + " ".join(map(repr, entry.fixed.tolist())),
    ]
    if not np.isfinite(entry.parameters).all() or not np.isfinite(entry.fixed).all():
        raise ValueError(kind)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "transform.tfm"
        path.write_text("\n".join(lines) + "\n", encoding="ascii")
        transform = sitk.ReadTransform(str(path))
    if transform.GetNumberOfParameters() != len(entry.parameters):
        raise ValueError(kind)
    return transform


def _with_bulk(spline: _Entry, bulk: sitk.Transform) -> sitk.Transform:
    """ITK 3 added the two: A x + b + u(x), which is the bulk applied to x + inv(A) u(x)."""
    d = spline.dimension
    origin, *ends = (bulk.TransformPoint(point) for point in np.eye(d + 1, d, -1).tolist())
    matrix = np.subtract(ends, origin).T
    coefficients = np.linalg.solve(matrix, spline.parameters.reshape(d, -1))
    return sitk.CompositeTransform([bulk, _built(replace(spline, parameters=coefficients.ravel()))])


def _thin_plate(entry: _Entry) -> PointMap:
    from scipy.interpolate import RBFInterpolator

    sources = entry.parameters.reshape(-1, entry.dimension)
    targets = entry.fixed.reshape(-1, entry.dimension)
    return RBFInterpolator(sources, targets, kernel="linear", degree=1)
