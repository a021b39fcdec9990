"""Confidence bands, put together into one labelmap."""

import numpy as np
import SimpleITK as sitk

from imageconfidence import CurveResult
from ImageConfidenceLib.Nodes.Grids import VoxelGrid

_DOUBT = np.array([0, 2, 4, 5, 3, 1])  # by band value


def bandsOf(result: CurveResult) -> sitk.Image:
    """Where structures meet or nest, each voxel shows the band that is most in doubt."""
    first, *others = (result.bands(label, cropped=True) for label in result.labels)
    values = sitk.GetArrayFromImage(first)
    for other in map(sitk.GetArrayFromImage, others):
        values = np.where(_DOUBT[other] > _DOUBT[values], other, values)
    return VoxelGrid.of(first).image(values)


def patched(bands: sitk.Image, patch: sitk.Image, axis: int) -> sitk.Image:
    """The bands, with one slice replaced by the patch."""
    new = VoxelGrid.of(patch)
    grid = VoxelGrid.joining([VoxelGrid.of(bands), new])
    blank = grid.image(np.zeros(grid.size[::-1], np.uint8))
    values, fresh = (
        sitk.GetArrayFromImage(sitk.Resample(each, blank, interpolator=sitk.sitkNearestNeighbor))
        for each in (bands, patch)
    )
    index = round(grid.indices(new.matrix[:3, 3])[axis])
    np.moveaxis(values, 2 - axis, 0)[index] = np.moveaxis(fresh, 2 - axis, 0)[index]
    return grid.image(values)
