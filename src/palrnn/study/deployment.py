"""The conda environment that `snakemake --sdm conda` builds for the jobs."""

import shlex
from argparse import Namespace
from pathlib import Path

import yaml

from palrnn.support.files import write_text

_PACKAGES = Path(__file__).parents[2]
_LINK = """#!/bin/sh
# The jobs run the very palrnn that planned them, on this environment's pinned packages.
site=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
printf '%s\\n' {} > "$site/palrnn.pth"
"""


def conda_environment(envs: Path, options: Namespace) -> str:
    """The file for the rules' `conda:`.

    Snakemake builds from a copy of that one file, and builds again only when its text changes. So
    the pins are written into it.
    """
    source = envs / "environment.yaml"
    if "conda" not in map(str, options.software_deployment_method):
        return str(source)
    environment = yaml.safe_load(source.read_text(encoding="utf-8"))
    for part in environment["dependencies"]:
        if isinstance(part, dict):
            part["pip"] = [pin for line in part["pip"] for pin in _pins(line, envs)]
    target = Path(".snakemake/palrnn-environment.yaml").absolute()
    write_text(target.with_suffix(".post-deploy.sh"), _LINK.format(shlex.quote(str(_PACKAGES))))
    write_text(target, yaml.safe_dump(environment, sort_keys=False))
    return str(target)


def _pins(line: str, envs: Path) -> list[str]:
    if line.startswith("-r "):
        lines = (envs / line[3:].strip()).read_text(encoding="utf-8").splitlines()
        return [pin for own in lines for pin in _pins(own, envs)]
    return [] if not line.strip() or line.startswith("#") else [line]
