"""Teacher forcing, noise calibration and fine-tuning."""
