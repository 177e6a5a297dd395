"""Numbers that a definition and its compiled twins share. Importing them loads no compiler."""

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
"""RAdam's rates of forgetting, and what it adds to the root of its second moment."""

HUBER = 4.0
"""Beyond this many standard deviations, an innovation costs in proportion to its size."""

LOST_VARIANCE = 25.0
"""In a gap, the extended filter starts afresh once a channel's variance has passed this."""

OUTLYING, TOLERATED = 20.0, 3.0
"""Squared errors of prediction, in units of their variance."""

LOST = 60.0
"""The data are lost once a channel's squares have summed to this, beyond what is tolerated. Each
counts for OUTLYING at most, so it takes four outliers in a row."""
