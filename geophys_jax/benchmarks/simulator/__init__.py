"""Labelled pairs of clips from a physics engine: the test bed, and what the head is fitted on."""
