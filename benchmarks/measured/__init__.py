"""The measured benchmark: palrnn and its peers on recordings of real systems."""
