"""Frozen values that describe a fit, and their versioned JSON."""
