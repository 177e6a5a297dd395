"""How well `fit` and `smooth` see through what instruments add."""
