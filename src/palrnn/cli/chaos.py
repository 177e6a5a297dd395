"""The command that asks whether a recording is chaotic."""
