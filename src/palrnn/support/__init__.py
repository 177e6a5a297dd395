"""Plumbing that knows no science."""
