"""Fitting and calibrating a learned model."""
