"""A taught shape, from a picture, a box or a CAD file."""
