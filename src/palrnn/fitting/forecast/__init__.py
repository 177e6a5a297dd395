"""The forecast fit: a model and an encoder, trained on the error of free runs."""
