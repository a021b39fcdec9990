"""The shipped registration models and their training data."""
