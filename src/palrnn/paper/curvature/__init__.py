"""The curvatures of teacher forcing and of the evidence."""
