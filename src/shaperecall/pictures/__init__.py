"""From files and arrays to ink, outlines and test pictures."""
