"""Rows of a design matrix, stored in the way that suits their columns."""
