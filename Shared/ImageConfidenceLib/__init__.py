"""What both Slicer modules share. Only the `Widgets` subpackage imports Qt."""

from typing import Any

# Slicer's classes come without type stubs.
type Node = Any
