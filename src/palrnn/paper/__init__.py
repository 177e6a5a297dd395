"""The paper's methods: teacher forcing, particle filters, fine-tuning, curvature and the toy."""
