"""Reading and writing tables, and deciding what each column means."""
