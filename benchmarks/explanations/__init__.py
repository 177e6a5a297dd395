"""How well `equations`, `attractors` and `simplify` explain systems that are known."""
