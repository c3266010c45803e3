"""Following objects through a clip's tokens, and measuring their paths."""
