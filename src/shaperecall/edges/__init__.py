"""From pixels to oriented sub-pixel edges, in chains, at every level of a pyramid."""
