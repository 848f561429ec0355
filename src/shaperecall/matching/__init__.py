"""The search for taught shapes: propose, refine, verify, compare rivals, suppress."""
