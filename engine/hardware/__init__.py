"""Choosing the CPU, a GPU or a Dask cluster, and checking that it computes correctly."""
