"""Results as terminal text, plots and HTML. Nothing is computed here."""
