"""A whole study: what a file in config/ holds."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from palrnn.arms import TUNED_ARMS
from palrnn.settings.base import Settings, section
from palrnn.settings.curvature import CurvatureSettings, MatrixSettings
from palrnn.settings.data import DEFAULT_TAU
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.evidence import EvidenceSettings, ForecastSettings
from palrnn.settings.experiments import (
    FilterComparisonSettings,
    GapSweepSettings,
    LouisCheckSettings,
    ShowcaseSettings,
    ToySettings,
)
from palrnn.settings.finetuning import GuardedSettings, MethodSections
from palrnn.settings.itf import ITFSettings
from palrnn.settings.validation import validated
from palrnn.settings.verdicts import TargetSettings, VerdictSettings
from palrnn.study.sources import Name, RecordingSettings, Regime, SystemSettings, regime_name

_CHECKS = ("toy", "louis_check", "gap_sweep", "filter_comparison")
PARTS = (*TUNED_ARMS, "ablations", "curvature", "matrices", "forecasts", *_CHECKS)
if TYPE_CHECKING:
    _Part = str
else:
    _Part = Literal[PARTS]


class Ablation(Settings):
    name: Name = Field(description="Its rows carry the arm `ablation_NAME`.")
    guarded: dict[str, Any] = Field(description="The keys of `guarded` that it changes.")


class Study(MethodSections):
    name: Name = Field(description="Results go to results/NAME. By default the file's stem.")
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where training, calibration, evidence and curvature run."
    )
    batching: Literal["auto", "seed", "regime"] = Field(
        "auto",
        description="`seed` gives each seed its own jobs, and `regime` puts all seeds in one. "
        "`auto` takes `regime` if the jobs may get a GPU.",
    )
    regimes: list[Regime] = Field(
        [(0.1, 0.1), (0.3, 0.3), (0.5, 0.5)],
        description="Pairs [σ_proc, σ_obs] to simulate; `[]` for recordings alone.",
    )
    taus: list[PositiveInt] = Field([4, 16, 64], min_length=1, description="Forcing intervals τ.")
    seeds: list[Annotated[NonNegativeInt, Field(lt=2**63)]] = Field(
        [0, 1], min_length=1, description="Training seeds."
    )
    finetune_tau: PositiveInt | None = Field(
        None, description="The τ whose models are fine-tuned; by default the one nearest 16."
    )
    showcase_dataset: Name | None = Field(
        None, description="Dataset of Figures 3 and 5 and of the checks; by default the first."
    )
    ablation_datasets: list[Name] | None = Field(
        None, description="Datasets that the ablations run on; by default all."
    )
    skip: list[_Part] = Field([], description="Parts to leave out, with their tables and figures.")
    replace_published: bool = Field(
        False, exclude=True, description="Let `publish` replace a study of another name."
    )
    recordings: list[RecordingSettings] = Field([], description="Your own data: a list.")
    ablations: list[Ablation] = Field([], description="Variants of guarded fine-tuning: a list.")
    system: SystemSettings = section(SystemSettings, "The simulated system.")
    training: ITFSettings = section(ITFSettings, "The model, and training by ITF.")
    evidence: EvidenceSettings = section(EvidenceSettings, "Held-out evidence.")
    curvature: CurvatureSettings = section(CurvatureSettings, "Curvatures and the gap.")
    matrices: MatrixSettings = section(MatrixSettings, "Matrix-aware diagnostics.")
    dynamics: DynamicsSettings = section(DynamicsSettings, "Scores of long free runs.")
    forecasts: ForecastSettings = section(ForecastSettings, "Forecast scores.")
    toy: ToySettings = section(ToySettings, "The switching AR(1).")
    showcase: ShowcaseSettings = section(ShowcaseSettings, "Figures 3 and 5.")
    louis_check: LouisCheckSettings = section(
        LouisCheckSettings, "Louis' identity against a direct Hessian."
    )
    gap_sweep: GapSweepSettings = section(GapSweepSettings, "The gap against σ_g and Q.")
    filter_comparison: FilterComparisonSettings = section(
        FilterComparisonSettings, "The gate-conditioned filter against the exact one."
    )
    verdicts: VerdictSettings = section(VerdictSettings, "Criteria of the verdicts.")
    targets: TargetSettings = section(TargetSettings, "Targets of guarded fine-tuning.")

    @property
    def root(self) -> Path:
        return Path("results") / self.name

    @property
    def datasets(self) -> list[str]:
        return [*map(regime_name, self.regimes), *(r.name for r in self.recordings)]

    @property
    def tuned_tau(self) -> int:
        return self.finetune_tau or min(self.taus, key=lambda tau: (abs(tau - DEFAULT_TAU), tau))

    def ablated(self, ablation: Ablation) -> GuardedSettings:
        values = {**self.guarded.model_dump(), **ablation.guarded}
        return validated(GuardedSettings, values, f"ablation {ablation.name}")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.name.lower() == "published":
            raise ValueError("results/published is kept for the `publish` target: change `name`")
        if not self.datasets:
            raise ValueError("there is no data: give `regimes` or `recordings`")
        _refuse_repeats("regimes and recordings", self.datasets)
        _refuse_repeats("taus", self.taus)
        _refuse_repeats("seeds", self.seeds)
        _refuse_repeats("ablations", [ablation.name for ablation in self.ablations])
        _refuse_strangers("finetune_tau", [self.finetune_tau], self.taus)
        _refuse_strangers("showcase_dataset", [self.showcase_dataset], self.datasets)
        _refuse_strangers("ablation_datasets", self.ablation_datasets or [], self.datasets)
        if self.training.optimiser != ITFSettings().optimiser:
            # Imported late, since Numba would slow every start of Snakemake.
            from palrnn.training.optimisers import optimiser_for

            optimiser_for(self.training)
        for ablation in self.ablations:
            self.ablated(ablation)
        return self


def _refuse_repeats(key: str, values: Sequence[Hashable]) -> None:
    if repeated := [value for n, value in enumerate(values) if value in values[:n]]:
        raise ValueError(f"{key}: {repeated[0]} is given twice")


def _refuse_strangers(key: str, values: Sequence[Hashable], known: Sequence[Hashable]) -> None:
    if strangers := [value for value in values if value is not None and value not in known]:
        raise ValueError(f"{key}: {strangers[0]} is not among {', '.join(map(str, known))}")
