"""The particle and moment filters of the almost-linear RNN with noisy gates."""
