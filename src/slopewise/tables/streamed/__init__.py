"""Tables that are read a part at a time: files larger than memory, lazy frames and Dask frames."""
