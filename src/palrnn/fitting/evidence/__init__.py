"""The evidence fit: Gauss–Newton steps on the evidence of a model with few states."""
