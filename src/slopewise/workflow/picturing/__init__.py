"""Binning a finished fit into the summaries that its plots draw."""
