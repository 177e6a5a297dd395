"""Training an almost-linear RNN by teacher forcing."""
