"""From a table and some options to the model that users hold."""
