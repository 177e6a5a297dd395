"""How often `palrnn lyapunov` is right: docs/benchmark.md describes the cases and scores."""
