"""A whole season of fields, on Dask."""
