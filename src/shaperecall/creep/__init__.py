"""Memories of small areas: Greer's region creep, and elastic matching."""
