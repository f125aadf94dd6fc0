"""What runs inside the Dask scheduler: a plugin for each pool, and one that they share."""
