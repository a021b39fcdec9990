"""A registration: two images, and the list of transform files that joins them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from ...errors import InputError
from ..text import require_file
from ..volumes import in_dimension, read_image
from .reading import read_transform
from .steps import Setting, Step, affine, chained, matrix_of

IDENTITY = "identity"  # As in ANTs, a word that stands for no transform.
_ANTS_WARP = re.compile(r"(.*?)(\d?)(Inverse)?Warp\.nii(\.gz)?")


class Inverted(NamedTuple):
    """What ANTs writes as [file,1]."""

    path: Path
    inverted: bool = True


type Listed = Path | Inverted | str  # the last for IDENTITY


def read_registration(
    fixed_path: Path,
    moving_path: Path,
    transforms: Listed | list[Listed],
    invert: bool = False,
    tool: str | None = None,
    field_units: str | None = None,
) -> tuple[sitk.Image, sitk.Image, Step]:
    """The two images, in the transform's dimension, and the transform.

    The list is in ANTs' order: its first transform is the first to move a fixed point.
    """
    listed = transforms if isinstance(transforms, list) else [transforms]
    items = [item if isinstance(item, Inverted) else Inverted(Path(item), False) for item in listed]
    paths = [item.path for item in items if not _is_identity(item.path)]
    for path in paths:
        require_file(path)
    _require_whole_ants_result(items)
    fixed, moving = read_image(fixed_path), read_image(moving_path)
    images = (moving, fixed) if invert else (fixed, moving)
    steps = _read_each(items, *images, tool, field_units)
    transform = chained(steps or [affine(np.eye(fixed.GetDimension() + 1))])
    name = " with ".join(path.name for path in paths)
    if invert:
        transform = _inverse(transform, name, "swap the fixed and moving images instead")
    d = transform.GetDimension() if isinstance(transform, sitk.Transform) else fixed.GetDimension()
    fixed = in_dimension(fixed, d, fixed_path.name, name)
    return fixed, in_dimension(moving, d, moving_path.name, name), transform


def _read_each(
    items: Sequence[Inverted],
    fixed: sitk.Image,
    moving: sitk.Image,
    tool: str | None,
    field_units: str | None,
) -> list[Step]:
    steps, used_fsl = [], set()
    files = [index for index, item in enumerate(items) if not _is_identity(item.path)]
    for index in files:
        path, inverted = items[index]
        # An image between two steps is taken to lie on the fixed image's grid.
        sides = (fixed, moving if index == files[-1] else fixed)[:: -1 if inverted else 1]
        setting = Setting(sides[0], sides[1], tool, field_units)
        step = read_transform(path, setting, [item.path for item in items[:index]])
        steps.append(_inverse(step, path.name, "list its inverse warp") if inverted else step)
        used_fsl.add(setting.used_fsl)
        for other in items[index + 1 :]:
            if other.path.resolve() in setting.stages:
                raise InputError(f"{path.name} already includes {other.path.name}; list it alone.")
    if len(used_fsl) > 1:
        raise InputError(
            "FSL's transforms cannot be listed with another tool's, "
            "as their coordinates depend on the image between the two."
        )
    return steps


def _is_identity(path: Path) -> bool:
    return path == Path(IDENTITY)


def _inverse(step: Step, name: str, instead: str) -> sitk.Transform:
    if isinstance(step, sitk.Transform) and step.IsLinear():
        with suppress(np.linalg.LinAlgError):
            return affine(np.linalg.inv(matrix_of(step)))
    raise InputError(f"{name} has no exact inverse; {instead}.")


def _require_whole_ants_result(items: list[Inverted]) -> None:
    """ANTs splits a registration into files, of which only one list is right."""
    for warp, _ in items:
        parts = _ANTS_WARP.fullmatch(warp.name)
        if not parts or not (linear := _ants_affine(warp, parts[1], parts[2])):
            continue
        if parts[3]:
            right, words = [(linear, True), (warp, False)], f"'[{linear},1]' {warp}"
        else:
            right, words = [(warp, False), (linear, False)], f"{warp} {linear}"
        given, wanted = ([(p.resolve(), flag) for p, flag in each] for each in (items, right))
        own = [item for item in given if item[0] in dict(wanted)]
        if own != wanted and (len(own) > 1 or len(given) == 1):
            raise InputError(
                f"ANTs wrote {warp.name} together with the affine {linear.name}; list them as "
                f"{words}. If the images are already aligned by the affine, "
                f"list the word {IDENTITY} in its place."
            )


def _ants_affine(warp: Path, prefix: str, stage: str) -> Path | None:
    names = [f"{prefix}{stage}Affine.txt", f"{prefix}{stage}Affine.mat"]  # before ANTs 2
    for number in reversed(range(int(stage or 0))):
        names += [f"{prefix}{number}{kind}.mat" for kind in ("GenericAffine", "Affine", "Rigid")]
    return next((path for name in names if (path := warp.with_name(name)).is_file()), None)
