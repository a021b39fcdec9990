"""Where an outline can be said to come from."""

SOURCES = ("sketch", "careful", "automatic")
