"""Only the Snakefile that `palrnn init` of release 0.1.0 laid out imports this."""

raise SystemExit(
    "The rules in this folder are from palrnn 0.1.0. Run `palrnn init --upgrade .` to renew them. "
    "Your configs, profiles and results are kept."
)
