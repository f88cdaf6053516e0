"""Dask, Spark and lazy Polars frames."""
