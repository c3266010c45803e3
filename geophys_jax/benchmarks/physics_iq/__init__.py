"""Physics-IQ: generated continuations compared with filmed ones."""
