"""The measurements in the manual. Run each from the repository root, with `python -m`."""
