"""Which jobs a study has, and the order that each is given. The rules only spell out files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from palrnn.settings.datasets import regime_name
from palrnn.settings.guarded import GuardedSettings
from palrnn.settings.study import Study
from palrnn.stages.costs import CARD_STAGES
from palrnn.support.fingerprint import code_hash
from palrnn.tables import ABLATION_PREFIX, ARMS, TABLES

CHECKS = ("louis_check", "gap_sweep", "filter_comparison")
JUDGEMENTS = ("verdicts", "targets")
_NEEDED_PART = {"spectra": "matrices", "targets": "guarded"}


def order(root: Path, stage: str, *more_code: str, device: str = "cpu", **arguments: Any) -> str:
    """All that a job depends on apart from its inputs. Snakemake reruns it if this changes."""
    code = code_hash(f"palrnn.stages.{stage}", *more_code)
    content = {"stage": stage, "root": root, "device": device, "arguments": arguments}
    content |= {"code": code, "more_code": more_code}
    return json.dumps(to_jsonable_python(content), sort_keys=True)


@dataclass(frozen=True)
class Plan:
    study: Study

    @property
    def root(self) -> Path:
        return Path("results") / self.study.name

    @property
    def batches(self) -> dict[str, list[int]]:
        if self.study.batching == "regime":
            return {"all": self.study.seeds}
        return {f"seed{seed}": [seed] for seed in self.study.seeds}

    @property
    def regimes(self) -> dict[str, tuple[float, float]]:
        return {regime_name(regime): regime for regime in self.study.regimes}

    @property
    def showcase_dataset(self) -> str:
        return self.study.showcase_dataset or self.study.datasets[0]

    @property
    def saem_arms(self) -> list[str]:
        return [arm for arm in ARMS if arm.startswith("saem") and self.has(arm)]

    @property
    def tables(self) -> list[str]:
        absent = set() if self.saem_arms or self.has("guarded") else {"traces"}
        if self.study.system.name != "lorenz63" or (0.1, 0.1) not in self.study.regimes:
            absent.add("literature")
        return [t for t in TABLES if t not in absent and self.has(_NEEDED_PART.get(t, t))]

    @property
    def has_ablations(self) -> bool:
        return bool(self.study.ablations) and self.has("ablations")

    def has(self, part: str) -> bool:
        return part not in self.study.skip

    def order(self, stage: str, **arguments: Any) -> str:
        device = self.study.device if stage in CARD_STAGES else "cpu"
        card_code = CARD_STAGES[stage] if device != "cpu" else ()
        return order(self.root, stage, *card_code, device=device, **arguments)

    def guarded_settings(self, arm: str) -> GuardedSettings:
        variants = {ABLATION_PREFIX + a.name: self.study.ablated(a) for a in self.study.ablations}
        return variants.get(arm, self.study.guarded)

    def model_stages(self, dataset: str, ablations: bool = False) -> list[str]:
        """The folders under rows/ of the jobs that make a dataset's models."""
        stages = ["train", "calibrate"]
        stages += ["saem"] if self.saem_arms else []
        stages += ["guarded"] if self.has("guarded") else []
        chosen = self.study.ablation_datasets
        if ablations and self.has_ablations and (chosen is None or dataset in chosen):
            stages += [ABLATION_PREFIX + ablation.name for ablation in self.study.ablations]
        return stages

    def rows(self, stage: str, dataset: str = "{dataset}", batch: str = "{batch}") -> str:
        return f"{self.root}/rows/{stage}/{dataset}/{batch}.json"

    def models(self, stage: str, dataset: str = "{dataset}", batch: str = "{batch}") -> str:
        return f"{self.root}/models/{dataset}/{batch}/{stage}"

    def data(self, dataset: str = "{dataset}") -> str:
        return f"{self.root}/data/{dataset}.npz"

    def made_by(self, stages: list[str], dataset: str, batches: list[str]) -> list[str]:
        """The dataset, and the rows and models that these stages leave for these batches."""
        outputs = [
            path(stage, dataset, batch)
            for batch in batches
            for stage in stages
            for path in (self.rows, self.models)
        ]
        return [self.data(dataset), *outputs]

    def every(self, stage: str) -> list[str]:
        return [self.rows(stage, d, batch) for d in self.study.datasets for batch in self.batches]

    def all_rows(self) -> list[str]:
        measures = ("evidence", "curvature", "dynamics", "forecasts", "matrices")
        singles = ("toy", "showcase", *CHECKS)
        return [
            *(
                self.rows(stage, dataset, batch)
                for dataset in self.study.datasets
                for batch in self.batches
                for stage in (*self.model_stages(dataset, True), *filter(self.has, measures))
            ),
            *(f"{self.root}/rows/{stage}.json" for stage in singles if self.has(stage)),
        ]
