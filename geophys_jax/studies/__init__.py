"""The paper's studies: the layer sweep, the linear probe and the EEG comparison."""
