"""Pinned sources, strict conversion and Orbax storage."""
