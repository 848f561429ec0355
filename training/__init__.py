"""Fit the weights by which ShapeMemory scores a match."""
