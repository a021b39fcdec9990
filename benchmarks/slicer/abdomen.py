"""For busy.py and panels.py: an abdomen's files, as they are or as a liver in 512x512x86."""

from pathlib import Path

import SimpleITK as sitk

LIVER = 6


def write_abdomen(data: Path, folder: Path, liver: bool) -> list[str]:
    """The paths of the image and of its labels."""
    case = data / "fit" / "abdomen-ct" / "case06"
    image, labels = (sitk.ReadImage(f"{case}_{part}.nii.gz") for part in ("image", "label"))
    if liver:
        grid = image.GetOrigin(), (0.7, 0.7, 2.5), image.GetDirection()
        placing = (512, 512, 86), sitk.Transform(), sitk.sitkLinear, *grid
        image = sitk.Resample(image, *placing, useNearestNeighborExtrapolator=True)
        labels = (sitk.Resample((labels == LIVER) * 100, image) > 50) * LIVER
    paths = [str(folder / name) for name in ("image.nrrd", "labels.nrrd")]
    for each, path in zip((image, labels), paths, strict=True):
        sitk.WriteImage(each, path)
    return paths
