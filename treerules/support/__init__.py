"""Compiling kernels, and writing files atomically."""
