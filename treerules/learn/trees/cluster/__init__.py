"""Trees from all rows of a Dask, Spark or lazy Polars frame, which stay where they are."""
