"""Confidence regions: their shapes, statuses and table rows."""
