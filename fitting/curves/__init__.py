"""The shipped curve model and its training data."""
