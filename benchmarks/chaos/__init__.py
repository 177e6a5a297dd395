"""How often `palrnn lyapunov` is right: docs/lyapunov.md describes the cases and the scores."""
