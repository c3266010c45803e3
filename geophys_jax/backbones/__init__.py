"""Frozen Flax NNX encoders that stop at the readout layer."""
