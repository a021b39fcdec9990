"""What makes the shipped models. Run each from the repository root, with `python -m`."""
