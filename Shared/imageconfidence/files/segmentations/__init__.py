"""Segmentations and label images."""

from .label_files import (
    Segment,
    numbered_segment,
    read_layers,
    read_mask,
    read_masks,
    read_segments,
    write_segments,
)

__all__ = [
    "Segment",
    "numbered_segment",
    "read_layers",
    "read_mask",
    "read_masks",
    "read_segments",
    "write_segments",
]
