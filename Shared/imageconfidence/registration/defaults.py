"""The defaults that the panel, the console and the command line share."""

LEVEL = 0.95  # of confidence
TOLERANCE = 3.0  # mm; the error that still passes
METHODS = ("residual", "paper")  # the first is the default
