"""The scene's nodes as arrays in LPS, and back."""
