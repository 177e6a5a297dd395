"""Recordings, their readers and simulated systems."""
