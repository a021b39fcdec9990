"""Accuracy and speed of curve sampling."""
