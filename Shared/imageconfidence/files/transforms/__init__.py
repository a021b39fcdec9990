"""Transforms from fixed to moving space."""

from .reading import read_registration, read_transform
from .writing import write_transform

__all__ = ["read_registration", "read_transform", "write_transform"]
