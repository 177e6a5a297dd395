"""Filters, smoothing and forecasts."""
