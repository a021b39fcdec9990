"""Registration confidence in a Slicer scene. Only the `Widgets` subpackage imports Qt."""

from .Example import loadExample
from .Logic import RegistrationConfidenceLogic

__all__ = ["RegistrationConfidenceLogic", "loadExample"]
