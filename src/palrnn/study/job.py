"""What a rule's script works with: its dataset, earlier jobs' models, and a place for its rows."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, validate_call

from palrnn.cache import Entry, Workspace
from palrnn.model.file import load_model
from palrnn.model.model import Model
from palrnn.paper.stages import Fitted, for_models
from palrnn.settings.base import Settings
from palrnn.study.dataset import Dataset, Unusable
from palrnn.study.gpus import own_device
from palrnn.study.job_files import Row, logged, read_rows
from palrnn.study.launch import forced_since, record_revisions
from palrnn.support.checkpoint import Checkpoints
from palrnn.support.errors import InputError
from palrnn.support.files import write_text

logger = logging.getLogger(__name__)
takes_params = validate_call(config=ConfigDict(arbitrary_types_allowed=True))
"""Turns a rule's `params`, which are plain so that Snakemake can compare them, into settings."""


@contextmanager
def started(snakemake: Any) -> Iterator["Job"]:
    """The job of a rule, whose rows are written once the block has finished."""
    with _running(snakemake, [(snakemake.input, snakemake.output)]) as (job,):
        yield job


def started_together(snakemake: Any) -> AbstractContextManager[list["Job"]]:
    """A job for each entry of the rule's lists `data`, `rows` and `models`."""
    files = zip(snakemake.input.data, snakemake.output.rows, snakemake.output.models, strict=True)
    pairs = [({"data": data}, {"rows": rows, "models": models}) for data, rows, models in files]
    return _running(snakemake, pairs)


@contextmanager
def _running(snakemake: Any, files: Sequence[tuple[Any, Any]]) -> Iterator[list["Job"]]:
    """What a recording is unfit for becomes the job's `failure`, so that the study goes on."""
    store, device = Path(snakemake.params.store), snakemake.params.get("device", "cpu")
    with logged(snakemake), own_device(device, Path(".snakemake/palrnn")) as device:
        if not (store / "revisions.json").exists():
            record_revisions(store)
        checkpoints = Checkpoints(store / "checkpoints", forced_since())
        jobs = [Job(store.parent, Workspace(device, store, checkpoints), *own) for own in files]
        try:
            yield jobs
        except InputError as error:
            if not jobs[0].is_of_a_recording():
                raise
            logger.warning("%s", error)
            for job in jobs:
                job.made["failure"] = str(error)
        for job in jobs:
            if folder := job.outputs.get("models"):
                Path(folder).mkdir(parents=True, exist_ok=True)
            write_text(job.outputs.get("rows"), json.dumps(job.made))


class Job:
    """Reads the inputs named `data` and `rows`, and saves models in the output named `models`."""

    def __init__(self, root: Path, work: Workspace, inputs: Any, outputs: Any) -> None:
        self.root, self.work, self.inputs, self.outputs = root, work, inputs, outputs
        self.made: dict[str, Any] = {"tables": {}, "models": [], "computations": []}

    @cached_property
    def data(self) -> Dataset:
        return Dataset.load(Path(self.inputs.get("data")))

    def is_of_a_recording(self) -> bool:
        try:
            return bool(self.inputs.get("data")) and not self.data.truth
        except Unusable:
            return True

    @cached_property
    def earlier(self) -> list[dict[str, Any]]:
        return read_rows(self.inputs.get("rows", []))

    def fitted(self, **wanted: Any) -> list[Fitted]:
        """The models made so far, or those with the given `tau`, `seed` or `arm`."""
        return [
            Fitted(
                **{name: row[name] for name in ("tau", "seed", "arm", "status")},
                model=load_model(self.root / row["file"]).reduced() if row["file"] else None,
            )
            for output in [*self.earlier, self.made]
            for row in output["models"]
            if wanted.items() <= row.items()
        ]

    def calibrated(self, tau: int, seed: int) -> Fitted:
        for run in self.fitted(arm="calibrated", tau=tau, seed=seed):
            return run
        raise InputError(f"no model was trained for {self.data.identity['dataset']}")

    def measurable(self, tuned_tau: int) -> list[Fitted]:
        """Every model but the baselines that are not fine-tuned: only their noise is their own."""
        return [run for run in self.fitted() if run.arm != "baseline" or run.tau == tuned_tau]

    def measure_all(
        self,
        kind: str,
        settings: Settings,
        data: Sequence[Any],
        runs: Sequence[Fitted],
        function: Callable[..., Sequence[Any]],
    ) -> list[Any]:
        """The stored results of `function(models, taus, seeds)`; None where there is no model."""
        entries = for_models(self.work, kind, settings, data, runs, self.data.own_seed, function)
        return list(map(self.credit, runs, entries))

    def measure(
        self,
        kind: str,
        settings: Settings,
        data: Sequence[Any],
        run: Fitted,
        function: Callable[[Model, int], Any],
    ) -> Any:
        """The stored result of `function(model, seed)`, or None if the run has no model."""
        return self.measure_all(
            kind, settings, data, [run], lambda models, _, seeds: [function(models[0], seeds[0])]
        )[0]

    def identify(self, run: Fitted | None) -> Row:
        if run is None:
            return {}
        return {**self.data.identity, "tau": run.tau, "seed": run.seed, "arm": run.arm}

    def add(self, table: str, run: Fitted | None, row: Mapping[str, Any]) -> None:
        self.made["tables"].setdefault(table, []).append({**self.identify(run), **row})

    def credit(self, run: Fitted | None, entry: Entry | None) -> Any:
        """Note the entry's provenance, and return its result."""
        if entry:
            self.made["computations"].append({**self.identify(run), **entry.record})
        return entry and entry.result
