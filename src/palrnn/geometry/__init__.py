"""Curvature of the training loss and of the evidence."""
