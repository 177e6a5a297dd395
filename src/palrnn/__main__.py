"""`python -m palrnn`, the same as the `palrnn` command."""

from palrnn.cli.main import main

main()
