"""Finding what the sensor adds to a recording, and first guesses of it."""
