"""Files, frame folders and arrays to uint8 frames: decode, sample, resize."""
