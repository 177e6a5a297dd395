"""Recordings, and the names and units of their channels."""
