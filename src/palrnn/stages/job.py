"""What a stage is given, and where it leaves its rows and models."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from palrnn.models.model import Model
from palrnn.models.model_file import load_model, save_model
from palrnn.settings.base import Settings
from palrnn.stages.dataset import Dataset
from palrnn.stages.store import Computation, Entry
from palrnn.support.files import write_text
from palrnn.support.seeds import derive_seed

Row = dict[str, Any]


@dataclass(frozen=True)
class Fitted:
    """A model under one arm. `model` is None if it, or the model it starts from, failed."""

    tau: int
    seed: int
    arm: str
    status: str
    model: Model | None


@dataclass
class Job:
    """Inputs are a dataset (.npz) and earlier jobs' rows (.json); outputs are rows and a folder."""

    root: Path
    inputs: Sequence[Path]
    outputs: Sequence[Path]
    device: str = "cpu"
    card_code: Sequence[str] = ()
    _tables: dict[str, list[Row]] = field(default_factory=dict)
    _models: list[Row] = field(default_factory=list)
    _records: list[Row] = field(default_factory=list)

    @cached_property
    def data(self) -> Dataset:
        return Dataset.load(next(path for path in self.inputs if path.suffix == ".npz"))

    @cached_property
    def earlier(self) -> list[dict[str, Any]]:
        paths = [path for path in self.inputs if path.suffix == ".json"]
        return [json.loads(path.read_text(encoding="utf-8")) for path in paths]

    @property
    def checkpoints(self) -> Path:
        return self.root / "store" / "checkpoints"

    def rows(self, table: str) -> list[Row]:
        return [row for output in self.earlier for row in output["tables"].get(table, [])]

    def fitted(self, **wanted: Any) -> list[Fitted]:
        """The earlier jobs' models, or those with the given `tau`, `seed` or `arm`."""
        return [
            Fitted(
                **{name: row[name] for name in ("tau", "seed", "arm", "status")},
                model=load_model(self.root / row["file"]) if row["file"] else None,
            )
            for output in self.earlier
            for row in output["models"]
            if wanted.items() <= row.items()
        ]

    def measurable(self, tuned_tau: int) -> list[Fitted]:
        """Every model but the baselines that are not fine-tuned: only their noise is their own."""
        return [run for run in self.fitted() if run.arm != "baseline" or run.tau == tuned_tau]

    def seed_for(self, purpose: str, run: Fitted) -> int:
        """The same for all arms of a run, so that paired comparisons share random numbers."""
        return derive_seed(purpose, self.data.identity["dataset"], run.tau, run.seed)

    def computation(
        self, kind: str, modules: Sequence[str], settings: Settings | None, *data: Any
    ) -> Computation:
        code = (*modules, *(self.card_code if self.device == "cuda" else ()))
        return Computation(self.root / "store", kind, code, settings, data, self.device)

    def for_models(
        self, computation: Computation, runs: Sequence[Fitted], compute: Callable[..., list[Any]]
    ) -> list[Entry | None]:
        """Entries of `compute(models, taus, seeds)`, and None for the runs that have no model."""
        cases = [(r.model, r.tau, self.seed_for(computation.kind, r)) for r in runs if r.model]
        entries = computation.many(cases, lambda todo: compute(*map(list, zip(*todo, strict=True))))
        remaining = iter(entries)
        return [next(remaining) if run.model else None for run in runs]

    def for_model(
        self, computation: Computation, run: Fitted, compute: Callable[[Model, int], Any]
    ) -> Entry | None:
        """The entry of `compute(model, seed)`, or None if the run has no model."""
        return self.for_models(
            computation, [run], lambda models, _, seeds: [compute(models[0], seeds[0])]
        )[0]

    def identify(self, run: Fitted) -> Row:
        return {**self.data.identity, "tau": run.tau, "seed": run.seed, "arm": run.arm}

    def add(self, table: str, run: Fitted | None, row: Mapping[str, Any]) -> None:
        self._tables.setdefault(table, []).append({**(self.identify(run) if run else {}), **row})

    def credit(self, run: Fitted | None, entry: Entry) -> Any:
        """Note the entry's provenance, and return its result."""
        self._records.append({**(self.identify(run) if run else {}), **entry.record})
        return entry.result

    def keep(self, run: Fitted, entry: Entry | None, **columns: Any) -> None:
        """Save the model, if there is one, and give the run its row."""
        folder, file = next(path for path in self.outputs if path.suffix != ".json"), None
        folder.mkdir(parents=True, exist_ok=True)
        if entry:
            self.credit(run, entry)
            columns["backend"] = entry.record["backend"]
        if entry and run.model:
            record = entry.record
            origin = {record["kind"]: record["settings"], "versions": record["versions"]}
            path = folder / f"tau{run.tau}_seed{run.seed}_{run.arm}.npz"
            meta = {**self.identify(run), **origin, "backend": record["backend"]}
            save_model(self.data.dress(run.model, **meta), path)
            file = str(path.relative_to(self.root))
            columns |= _noise_levels(run.model)
        self._models.append({**self.identify(run), "status": run.status, "file": file})
        self.add("runs", run, {"status": run.status, **columns})

    def keep_finetuned(self, start: Fitted, arm: str, entry: Entry | None) -> None:
        tuned = replace(start, arm=arm)
        if entry:
            tuned = replace(tuned, status=entry.result["status"], model=entry.model)
            for point in entry.result["trace"]:
                self.add("traces", tuned, point)
        self.keep(tuned, entry)

    def write_rows(self) -> None:
        content = {"tables": self._tables, "models": self._models, "computations": self._records}
        write_text(next(p for p in self.outputs if p.suffix == ".json"), json.dumps(content))


def _noise_levels(model: Model) -> Row:
    observed, hidden = model.Q[: model.n_channels], model.Q[model.n_channels :]
    return {
        "q_observed": observed.mean(),
        "q_hidden": hidden.mean() if hidden.size else None,
        "r": model.R.mean(),
    }
