"""The passes and choices behind an exploration."""
