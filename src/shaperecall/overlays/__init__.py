"""Results drawn over the pictures that they came from: as pixels, as vectors for a page, and as PDF annotations."""
