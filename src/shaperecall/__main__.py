"""``python -m shaperecall``."""

from shaperecall.cli import main

if __name__ == "__main__":  # Dask's workers import the main module
    main()
