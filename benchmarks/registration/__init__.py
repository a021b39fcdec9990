"""Accuracy and speed of the error regions."""
