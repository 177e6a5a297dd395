"""Finding a model with no settings: the evidence fit, the search and ensembles."""
