"""Error regions for a registration."""
