"""Pointwise losses, with their derivatives in the margins."""
