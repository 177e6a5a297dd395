"""The public functions: data in its own units go in, and results in those units come out."""
