"""The paper's method: regions from local similarity."""

from .model import PaperModel, PaperSettings

__all__ = ["PaperModel", "PaperSettings"]
