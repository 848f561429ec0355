"""Other tools on the same jobs. Each is taught when it is made, and has `recognize` or `find` for a mask."""
