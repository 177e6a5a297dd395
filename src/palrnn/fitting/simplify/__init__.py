"""The almost-linear RNN with the fewest ReLUs that runs as a given model does."""
