"""Sampled contours, and what is measured from them."""
