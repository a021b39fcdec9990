"""An image, outlines and pins, as one problem per contour."""
