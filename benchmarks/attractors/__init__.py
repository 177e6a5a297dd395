"""How well palrnn and its peers recover attractors from noisy recordings."""
