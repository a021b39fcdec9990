"""Polygons and pixels in a plane."""
