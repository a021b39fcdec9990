"""Fitting and calibrating a curve model."""

from .train import train_curve_model

__all__ = ["train_curve_model"]
