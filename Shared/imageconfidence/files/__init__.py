"""Reading and writing the files users have."""
