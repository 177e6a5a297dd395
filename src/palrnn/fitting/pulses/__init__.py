"""A model of the mean beat, for a train of pulses that no fit keeps."""
