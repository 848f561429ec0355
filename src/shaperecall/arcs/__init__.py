"""The two-stage network of Ravichandran and Yegnanarayana."""
