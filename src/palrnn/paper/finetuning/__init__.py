"""Raising the evidence of a teacher-forced model."""
