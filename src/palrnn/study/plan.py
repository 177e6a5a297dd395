"""Which jobs a study has. The rules only spell out their files and settings."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from palrnn.arms import ABLATION_PREFIX, ARMS, METHODS, TUNED_ARMS, Arm
from palrnn.settings.base import Settings
from palrnn.study.config import NEED_REGIMES, Study
from palrnn.study.launch import begun_by_0_1
from palrnn.study.patterns import expand
from palrnn.study.sources import RecordingSettings, regime_name
from palrnn.tables import TABLES

JUDGEMENTS = ("verdicts", "targets")
_MEASURES = ("evidence", "curvature", "dynamics", "forecasts", "matrices")
_SINGLES = ("toy", "showcase", "louis_check", "gap_sweep", "filter_comparison")
_NEEDED_PART = {"spectra": "matrices", "targets": "guarded"}
_FIRST_STAGES = {"baseline": "train", "calibrated": "calibrate"}


class Tuning(NamedTuple):
    """A stage that fine-tunes. Its jobs belong to the rule `kind`."""

    kind: str
    settings: Settings
    arms: dict[str, Arm]


@dataclass(frozen=True)
class Plan:
    """A stage is a kind of job, with a folder of its own under rows/ and models/."""

    study: Study

    def __post_init__(self) -> None:
        self.study.check_datasets(self.datasets)

    @cached_property
    def _recordings(self) -> list[RecordingSettings]:
        return list(expand(self.study.recordings))

    @cached_property
    def recordings(self) -> dict[str, RecordingSettings]:
        return {str(recording.name): recording for recording in self._recordings}

    @cached_property
    def datasets(self) -> list[str]:
        return [*self.regimes, *(str(recording.name) for recording in self._recordings)]

    @property
    def root(self) -> Path:
        return self.study.root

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
        return self.study.showcase_dataset or self.datasets[0]

    @property
    def tables(self) -> list[str]:
        """Those of the grid."""
        absent = {"recordings"} if self.tunings else {"recordings", "traces"}
        if self.study.system.name != "lorenz63" or (0.1, 0.1) not in self.study.regimes:
            absent.add("literature")
        return [t for t in TABLES if t not in absent and self.has(_NEEDED_PART.get(t, t))]

    @property
    def has_ablations(self) -> bool:
        return bool(self.study.ablations) and self.has("ablations")

    def has(self, part: str) -> bool:
        if part in NEED_REGIMES and not (self.regimes or begun_by_0_1(self.root)):
            return part in self.study.also
        parent = ARMS[part].parent if part in TUNED_ARMS else None
        return part not in self.study.skip and (parent is None or self.has(parent))

    @cached_property
    def tunings(self) -> dict[str, Tuning]:
        """A stage for each kind of method, with all its arms, and one for each ablation."""
        stages: dict[str, Tuning] = {}
        for arm in filter(self.has, TUNED_ARMS):
            kind = _stage_of(arm)
            stages.setdefault(kind, Tuning(kind, getattr(self.study, kind), {}))
            stages[kind].arms[arm] = ARMS[arm]
        for ablation in self.study.ablations if self.has_ablations else []:
            name = ABLATION_PREFIX + ablation.name
            stages[name] = Tuning("guarded", self.study.ablated(ablation), {name: ARMS["guarded"]})
        return stages

    def parent_stages(self, stage: str) -> list[str]:
        parents = (_stage_of(arm.parent) for arm in self.tunings[stage].arms.values())
        return [parent for parent in dict.fromkeys(parents) if parent != stage]

    def model_stages(self, dataset: str, ablations: bool = False) -> list[str]:
        chosen = self.study.ablation_datasets
        ablations = ablations and (chosen is None or dataset in chosen)
        tunings = (s for s in self.tunings if ablations or not s.startswith(ABLATION_PREFIX))
        return [*_FIRST_STAGES.values(), *tunings]

    def data(self, dataset: str = "{dataset}") -> str:
        return f"{self.root}/data/{dataset}.npz"

    def rows(self, stage: str, dataset: str = "{dataset}", batch: str = "{batch}") -> str:
        return f"{self.root}/rows/{stage}/{dataset}/{batch}.json"

    def models(self, stage: str, dataset: str = "{dataset}", batch: str = "{batch}") -> str:
        return f"{self.root}/models/{dataset}/{batch}/{stage}"

    def batch_rows(self, dataset: str, batch: str) -> list[str]:
        stages = (*self.model_stages(dataset, True), *filter(self.has, _MEASURES))
        return [self.rows(stage, dataset, batch) for stage in stages]

    def grid_rows(self) -> list[str]:
        return [
            *(rows for d in self.datasets for b in self.batches for rows in self.batch_rows(d, b)),
            *(f"{self.root}/rows/{stage}.json" for stage in _SINGLES if self.has(stage)),
        ]

    def outcome(self, dataset: str = "{dataset}") -> str:
        """The row of a recording's best model."""
        return f"{self.root}/rows/recordings/{dataset}.json"

    def all_rows(self) -> list[str]:
        return [*(self.grid_rows() if self.study.grid else []), *map(self.outcome, self.recordings)]


def _stage_of(arm: str) -> str:
    return _FIRST_STAGES.get(arm) or METHODS[ARMS[arm].method].kind
