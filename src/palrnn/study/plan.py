"""Which jobs a study has. The rules only spell out their files and settings."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from palrnn.settings.base import Settings
from palrnn.study.arms import ABLATION_PREFIX, ARMS, EVIDENCE_FIT, TUNED_ARMS, Arm, kind_of
from palrnn.study.columns import TABLES
from palrnn.study.config import NEED_REGIMES, ON_REQUEST, Ablation, Study
from palrnn.study.merging import SEED_TABLES, mergeable_folders
from palrnn.study.patterns import expand
from palrnn.study.sources import RecordingSettings, SystemSettings, regime_name

JUDGEMENTS = ("verdicts", "targets")
_MEASURES = ("evidence", "curvature", "dynamics", "forecasts", "matrices", "control")
_SINGLES = ("toy", "showcase", "louis_check", "gap_sweep", "filter_comparison")
_NEEDED_PART = {"spectra": "matrices", "targets": "guarded"}
_FIRST_STAGES = {"baseline": "train", "calibrated": "calibrate"}


class Tuning(NamedTuple):
    """A stage that fine-tunes, or fits by evidence. Its jobs belong to the rule `kind`."""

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
        if self.study.batching == "regime" and not self.study.system.per_seed:
            return {"all": self.study.seeds}
        return {f"seed{seed}": [seed] for seed in self.study.seeds}

    @property
    def trains_together(self) -> bool:
        """Whether seeds with data of their own, and so with jobs of their own, share a training."""
        return self.study.batching == "regime" and self.study.system.per_seed

    @property
    def regimes(self) -> dict[str, tuple[float, float]]:
        return {regime_name(regime): regime for regime in self.study.regimes}

    @property
    def showcase_dataset(self) -> str:
        return self.study.showcase_dataset or self.datasets[0]

    @property
    def tables(self) -> list[str]:
        """Those of the grid."""
        tunes = any(tuning.kind != EVIDENCE_FIT for tuning in self.tunings.values())
        absent = {"recordings"} if tunes else {"recordings", "traces"}
        if self.study.system.name != "lorenz63" or (0.1, 0.1) not in self.study.regimes:
            absent.add("literature")
        return [t for t in TABLES if t not in absent and self.has(_NEEDED_PART.get(t, t))]

    @property
    def has_ablations(self) -> bool:
        return bool(self.study.ablations) and self.has("ablations")

    def has(self, part: str) -> bool:
        is_idle = part in NEED_REGIMES and not self.regimes
        if part in ON_REQUEST or is_idle:
            return part in self.study.also
        parent = ARMS[part].parent if part in TUNED_ARMS else None
        return part not in self.study.skip and (parent is None or self.has(parent))

    @cached_property
    def tunings(self) -> dict[str, Tuning]:
        """A stage for each kind of method, with all its arms, and one for each ablation."""
        stages: dict[str, Tuning] = {}
        for arm in filter(self.has, (*TUNED_ARMS, EVIDENCE_FIT)):
            kind = _stage_of(arm)
            stages.setdefault(kind, Tuning(kind, getattr(self.study, kind), {}))
            stages[kind].arms[arm] = ARMS[arm]
        for name, ablation in self.ablations.items():
            arms = {name: ARMS[ablation.varied]}
            stages[name] = Tuning(ablation.kind, self.study.ablated(ablation), arms)
        return stages

    @property
    def ablations(self) -> dict[str, Ablation]:
        """By the name of their arm and stage."""
        wanted = self.study.ablations if self.has_ablations else []
        return {ABLATION_PREFIX + ablation.name: ablation for ablation in wanted}

    def stages_of(self, kind: str) -> list[str]:
        return [stage for stage, tuning in self.tunings.items() if tuning.kind == kind]

    def parent_stages(self, stage: str) -> list[str]:
        parents = (_stage_of(arm.parent) for arm in self.tunings[stage].arms.values() if arm.parent)
        return [parent for parent in dict.fromkeys(parents) if parent != stage]

    def model_stages(self, dataset: str, ablations: bool = False) -> list[str]:
        def is_wanted(stage: str) -> bool:
            if not (ablation := self.ablations.get(stage)):
                return True
            chosen = ablation.datasets or self.study.ablation_datasets
            return ablations and (chosen is None or dataset in chosen)

        return [*_FIRST_STAGES.values(), *filter(is_wanted, self.tunings)]

    def data(self, dataset: str = "{dataset}", batch: str = "{batch}") -> str:
        return self.simulation(dataset, batch) if dataset in self.regimes else self._shared(dataset)

    def simulation(self, dataset: str = "{dataset}", batch: str = "{batch}") -> str:
        own = f"{self.root}/data/{dataset}/{batch}.npz"
        return own if self.study.system.per_seed else self._shared(dataset)

    def _shared(self, dataset: str) -> str:
        return f"{self.root}/data/{dataset}.npz"

    def system(self, batch: str | None) -> SystemSettings:
        """The settings of one simulation. Without a `batch`, all seeds share it."""
        shift = self.batches[batch][0] if batch else 0
        return self.study.system.model_copy(update={"seed": self.study.system.seed + shift})

    def rows(self, stage: str, dataset: str = "{dataset}", batch: str = "{batch}") -> str:
        return f"{self.root}/rows/{stage}/{dataset}/{batch}.json"

    def models(self, stage: str, dataset: str = "{dataset}", batch: str = "{batch}") -> str:
        return f"{self.root}/models/{dataset}/{batch}/{stage}"

    def batch_rows(self, dataset: str, batch: str) -> list[str]:
        stages = (*self.model_stages(dataset, True), *filter(self.has, _MEASURES))
        return [self.rows(stage, dataset, batch) for stage in stages]

    @cached_property
    def merged(self) -> list[Path]:
        return mergeable_folders(self.study)

    def merged_tables(self) -> list[str]:
        names = [name for name in SEED_TABLES if name in self.tables]
        return [f"{folder}/tables/{name}.csv" for folder in self.merged for name in names]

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
    return _FIRST_STAGES.get(arm) or kind_of(arm)
