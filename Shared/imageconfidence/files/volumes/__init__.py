"""Images, from files and DICOM series."""

from .itk_images import in_dimension, read_image, read_voxels, right_handed, write_image

__all__ = ["in_dimension", "read_image", "read_voxels", "right_handed", "write_image"]
