"""Confidence regions: their shapes, and why a point may have none."""
