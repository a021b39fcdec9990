"""What both Slicer modules share. Only the `Widgets` subpackage imports Qt."""

from typing import Any, TypeAlias

# Slicer's classes come without type stubs.
Node: TypeAlias = Any
