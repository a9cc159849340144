"""From typed columns to the terms of a model."""
