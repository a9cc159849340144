"""An exploration as sentences, terminal text, plots and a page."""
