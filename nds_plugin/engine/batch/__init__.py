"""A whole season of fields, on this computer or on a Dask cluster."""
