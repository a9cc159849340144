"""Small values that stand for many rows, and merge."""
