"""A model: its dynamics, its sensor and its file."""
