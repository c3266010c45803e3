"""Videos to measurements: batching, devices and the cache."""
