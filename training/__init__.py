"""Fit the weights of the score on generated pictures: `python -m training`."""
