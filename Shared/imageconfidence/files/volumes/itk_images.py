"""Images, in any format that ITK reads."""

import gzip
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ... import limits
from ...errors import InputError
from ...images import require_image
from ..atomic import atomic_path
from ..text import require_file
from . import dicom


def read_image(path: str | Path) -> sitk.Image:
    """A grey or colour image from a file, a DICOM folder, or one slice of a DICOM series."""
    path = Path(path)
    image = read_voxels(path)
    if image.HasMetaDataKey("Segment0_ID"):
        raise InputError(f"{path.name} is a segmentation; give the scan it was drawn on instead.")
    if image.GetDimension() == 4 and image.GetSize()[3] == 1:
        image = image[:, :, :, 0]
    require_image(image, f"image {path.name}")
    return image


def read_voxels(path: Path) -> sitk.Image:
    """Whatever the file holds, in any dimension. The size is checked from the header alone."""
    with _itk_failures(path):
        files = dicom.series_in(path) if path.is_dir() else []
        if not files:
            require_file(path)
        reader = sitk.ImageFileReader()
        reader.SetFileName(files[0] if files else str(path))
        if path.suffix in (".MHA", ".MHD"):  # ITK knows the other suffixes in either case.
            reader.SetImageIO("MetaImageIO")
        reader.ReadImageInformation()
        if dicom.is_segmentation(Path(reader.GetFileName()), reader):
            raise InputError(
                f"{path.name} is a DICOM segmentation; save it from Slicer as .seg.nrrd."
            )
        files = files or dicom.series_of(path, reader)
        if len(files) > 1:
            return dicom.read_series(files, reader, path.name)
        limits.require_at_most(math.prod(reader.GetSize()), limits.VOXELS, f"voxels in {path.name}")
        if reader.HasMetaDataKey("vox_offset") and _is_short_nifti(path, reader):
            raise InputError(f"{path.name} is incomplete; copy or download it again.")
        return reader.Execute()


def in_dimension(
    image: sitk.Image, dimension: int, name: str, other: str = "its image"
) -> sitk.Image:
    """A 2D image and a volume of one slice at z = 0 are the same thing to Slicer."""
    if image.GetDimension() == dimension:
        return image
    if image.GetDimension() == 2:
        return sitk.JoinSeries([image])
    if image.GetSize()[2:] == (1,) and abs(image.GetDirection()[8]) > 0.999:
        return image[:, :, 0]
    raise InputError(f"{name} is {image.GetDimension()}D, but {other} is {dimension}D.")


def right_handed(image: sitk.Image) -> sitk.Image:
    """Slicer reverses a left-handed volume's slices on loading, and numbers them from that end."""
    if image.GetDimension() == 3 and np.linalg.det(np.reshape(image.GetDirection(), (3, 3))) < 0:
        return image[:, :, ::-1]
    return image


def write_image(path: str | Path, image: sitk.Image, overwrite: bool = False) -> None:
    """For formats that are one file."""
    with atomic_path(path, overwrite) as scratch:
        try:
            sitk.WriteImage(image, str(scratch), useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise InputError(f"{path} cannot be written; is the disk full?") from error


def _is_short_nifti(path: Path, header: sitk.ImageFileReader) -> bool:
    """ITK fills the missing end of a NIfTI file with zeros and says nothing."""

    def number(key: str) -> int:
        return int(float(header.GetMetaData(key)))

    if path.suffix == ".hdr" and path.with_suffix(".img").exists():
        path = path.with_suffix(".img")
    if not path.name.lower().endswith((".nii", ".nii.gz", ".img")):
        return False
    values = math.prod(max(number(f"dim[{axis + 1}]"), 1) for axis in range(number("dim[0]")))
    needed = number("vox_offset") + values * number("bitpix") // 8
    if path.suffix.lower() != ".gz":
        return path.stat().st_size < needed
    with path.open("rb") as file:
        file.seek(-4, os.SEEK_END)
        # A whole gzip file ends with its length, which saves unpacking it twice.
        if int.from_bytes(file.read(), "little") == needed % 2**32:
            return False
    try:
        with gzip.open(path) as unpacked:
            return unpacked.seek(needed) < needed
    except (EOFError, OSError, zlib.error):
        return True


@contextmanager
def _itk_failures(path: Path) -> Iterator[None]:
    """One sentence in place of ITK's exceptions and warnings."""
    warnings = sitk.ProcessObject.GetGlobalWarningDisplay()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        yield
    except RuntimeError as error:
        if "orthonormal" in str(error):
            raise InputError(
                f"{path.name} has a sheared voxel grid; resample it to a regular one."
            ) from error
        raise InputError(
            f"{path.name} is damaged, incomplete, or not in an image format that ITK reads."
        ) from error
    finally:
        sitk.ProcessObject.SetGlobalWarningDisplay(warnings)
