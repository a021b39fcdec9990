"""Measuring the misalignment that a transform leaves."""
