"""The colour of each verdict, wherever it is shown."""

VERDICT_COLOURS = {"pass": (0.1, 0.85, 0.65), "doubtful": (1.0, 0.8, 0.1), "fail": (1.0, 0.25, 0.2)}
UNKNOWN_COLOUR = (0.6, 0.6, 0.65)
