"""Sparse equations of a recording, proposed by a model and chosen by their evidence."""
