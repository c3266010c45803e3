"""Pure masked JAX functions of a path. No I/O."""
