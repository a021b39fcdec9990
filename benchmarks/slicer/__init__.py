"""Measurements in Slicer."""
