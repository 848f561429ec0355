"""Shapes that are the same each time: propose, refine, weigh, select, repair."""
