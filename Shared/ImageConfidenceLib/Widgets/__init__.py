"""The parts that need the desktop application."""
