"""Plots, drawn with Matplotlib from binned summaries."""
