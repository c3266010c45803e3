"""Scoring many videos: going on after a fault, and sharing the work among hosts."""
