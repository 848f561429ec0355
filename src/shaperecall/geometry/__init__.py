"""Transforms, polylines and camera calibration."""
