"""Learn a chaotic system from a noisy recording, and know how far to trust the model."""
