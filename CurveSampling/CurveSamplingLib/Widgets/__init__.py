"""The panel, which needs the desktop application."""
