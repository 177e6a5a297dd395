import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
import yaml

from palrnn.study.scaffold import init_project

ONE_PROCESS = Path(__file__).with_name("one_process.py")


@dataclass
class Project:
    """A folder laid out by `palrnn init`, in which the real Snakemake runs."""

    folder: Path

    def command(self, *arguments, config="smoke"):
        chosen = ["--configfile", f"config/{config}.yaml"] if config else []
        return [sys.executable, ONE_PROCESS, *arguments, "--cores", "1", *chosen]

    def snakemake(self, *arguments, config="smoke", succeeds=True, **environment):
        done = subprocess.run(
            self.command(*arguments, config=config),
            cwd=self.folder,
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
        )
        output = done.stdout + done.stderr
        assert (done.returncode == 0) == succeeds, output[-6000:]
        return output

    def pending(self, *arguments, **options):
        """The number of jobs of each rule in a dry run."""
        output = self.snakemake(*arguments, "--dry-run", "--quiet", "rules", **options)
        counts = re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)
        return {rule: int(count) for rule, count in counts if rule != "total"}

    def configure(self, stem, base="smoke", **changes):
        """Write config/STEM.yaml: `base` with these keys changed and these sections merged."""
        config = yaml.safe_load((self.folder / f"config/{base}.yaml").read_text())
        for key, value in {"name": stem, **changes}.items():
            config[key] = config.get(key, {}) | value if isinstance(value, dict) else value
        (self.folder / f"config/{stem}.yaml").write_text(yaml.safe_dump(config))
        return stem

    def results(self, name="smoke"):
        return self.folder / "results" / name

    def table(self, table, name="smoke"):
        return pd.read_csv(self.results(name) / "tables" / f"{table}.csv")


def _lay_out(factory):
    folder = factory.mktemp("a study")
    init_project(folder)
    return Project(folder)


@pytest.fixture
def project(tmp_path_factory):
    return _lay_out(tmp_path_factory)


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    finished = _lay_out(tmp_path_factory)
    finished.snakemake()
    return finished
