"""The defaults that the panel, the console and the command line share."""

SAMPLES = 1000  # per contour
SEED = 0
NAMED_MODELS = ("default", "paper")
SUGGESTED_PINS = 4
TRAINING_OUTLINES = 600
