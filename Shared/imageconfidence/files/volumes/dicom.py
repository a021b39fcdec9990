"""Finding a DICOM series, and checking that its slices form one regular volume."""

import os
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ... import limits
from ...errors import InputError

SERIES_UID, POSITION, MODALITY = "0020|000e", "0020|0032", "0008|0060"
MISPLACED_VOXELS = 0.2


def series_in(folder: Path) -> list[str]:
    """The files of the one series in a folder or below it, in order."""
    found = [
        (parent, uid)
        for parent, _, files in os.walk(folder)
        if files
        for uid in sitk.ImageSeriesReader.GetGDCMSeriesIDs(parent)
    ]
    if not found:
        raise InputError(f"The folder {folder} holds no DICOM images.")
    if len(found) > 1:
        raise InputError(
            f"The folder {folder} holds {len(found)} DICOM series; "
            "give one file of the series you want instead."
        )
    return list(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(*found[0]))


def series_of(path: Path, header: sitk.ImageFileReader) -> list[str]:
    """The files of the series that a slice belongs to; any other file stands alone."""
    uid = _tag(path, header, SERIES_UID)
    if not uid or header.GetSize()[2] > 1:
        return [str(path)]
    return list(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path.parent), uid)) or [str(path)]


def is_segmentation(path: Path, header: sitk.ImageFileReader) -> bool:
    """ITK would stack such a file's frames as slices, wherever they belong."""
    return _tag(path, header, MODALITY) == "SEG"


def read_series(files: list[str], header: sitk.ImageFileReader, name: str) -> sitk.Image:
    voxels = int(np.prod(header.GetSize())) * len(files)
    limits.require_at_most(voxels, limits.VOXELS, f"voxels in {name}")
    reader = sitk.ImageSeriesReader()
    reader.SetFileNames(files)
    reader.MetaDataDictionaryArrayUpdateOn()
    if header.GetNumberOfComponents() == 1:
        # Each PET slice has its own scale, so the first one's pixel type may not hold the rest.
        reader.SetOutputPixelType(sitk.sitkFloat32)
    image = reader.Execute()
    for index in range(len(files)):
        if image.GetDimension() == 3 and reader.HasMetaDataKey(index, POSITION):
            position = [float(part) for part in reader.GetMetaData(index, POSITION).split("\\")]
            found = image.TransformPhysicalPointToContinuousIndex(position)
            if np.abs(np.subtract(found, (0, 0, index))).max() > MISPLACED_VOXELS:
                raise InputError(
                    f"The slices of {name} are missing, repeated, unevenly spaced or tilted; "
                    "load them with Slicer's DICOM module and save the volume as NRRD."
                )
    return image


def _tag(path: Path, header: sitk.ImageFileReader, key: str) -> str:
    # A volume converted from DICOM may keep the tags, so the format is checked as well.
    if header.HasMetaDataKey(key) and header.GetImageIOFromFileName(str(path)) == "GDCMImageIO":
        return str(header.GetMetaData(key)).strip(" \0")
    return ""
