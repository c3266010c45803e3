"""Commands. The only place with flags."""
