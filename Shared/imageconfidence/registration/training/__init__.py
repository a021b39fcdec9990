"""Fitting either method to pairs whose errors are known."""

from .model_fit import Training
from .train import LandmarkPair, train_by_simulation, train_from_landmarks

__all__ = ["LandmarkPair", "Training", "train_by_simulation", "train_from_landmarks"]
