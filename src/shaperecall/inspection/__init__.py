"""Compare found parts with what was taught: defects, learned variation, dimensions and the verdict."""
