"""A whole study: what a file in config/ holds."""

from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, TypeAdapter, model_validator

from palrnn.settings.base import Settings, extension, section
from palrnn.settings.curvature import CurvatureSettings, MatrixSettings
from palrnn.settings.data import DEFAULT_TAU
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.evidence import EvidenceSettings, ForecastSettings
from palrnn.settings.evidence_fit import EvidenceFitSettings
from palrnn.settings.experiments import (
    ControlSettings,
    FilterComparisonSettings,
    GapSweepSettings,
    LouisCheckSettings,
    ShowcaseSettings,
    ToySettings,
)
from palrnn.settings.finetuning import MethodSections
from palrnn.settings.itf import ITFSettings
from palrnn.settings.validation import validated
from palrnn.settings.verdicts import TargetSettings, VerdictSettings
from palrnn.study.arms import ARMS, EVIDENCE_FIT, TUNED_ARMS, kind_of
from palrnn.study.sources import (
    Name,
    RecordingSettings,
    Regime,
    SearchSettings,
    SystemSettings,
    regime_name,
)
from palrnn.support.errors import InputError
from palrnn.systems.catalog import SYSTEMS

_USUAL_ARMS = {"guarded": "guarded", "saem": "saem_full", EVIDENCE_FIT: EVIDENCE_FIT}
CHECKS = ("toy", "louis_check", "gap_sweep", "filter_comparison")
PARTS = (*TUNED_ARMS, "ablations", "curvature", "matrices", "forecasts", *CHECKS)
NEED_REGIMES = ("toy", "louis_check")
"""Parts that say nothing about a recording."""
ON_REQUEST = (EVIDENCE_FIT, "control")
_KEYS_OF_A_SEARCH = {"name", "device", "batching", "grid", "regimes", "recordings", "fit"}
_FLAG = TypeAdapter(bool)
if TYPE_CHECKING:
    _Part = str
    _Extra = str
    _Arm = str
    _VariedArm = str
else:
    _Part, _Extra = Literal[PARTS], Literal[(*ON_REQUEST, *NEED_REGIMES)]
    _Arm = Literal[tuple(ARMS)]
    _VariedArm = Literal[(*TUNED_ARMS, EVIDENCE_FIT)]


class Ablation(Settings):
    """One of the arms with some of its settings changed."""

    name: Name = Field(description="Its rows carry the arm `ablation_NAME`.")
    guarded: dict[str, Any] | None = extension(
        None, description="The keys of `guarded` that it changes."
    )
    saem: dict[str, Any] | None = extension(None, description="Or those of `saem`.")
    evidence_fit: dict[str, Any] | None = extension(None, description="Or those of `evidence_fit`.")
    arm: _VariedArm | None = extension(
        None, description="The arm that it varies. For `saem` the default is `saem_full`."
    )
    datasets: list[Name] | None = extension(
        None, description="Datasets that it runs on; by default `ablation_datasets`."
    )

    @property
    def kind(self) -> str:
        return next(kind for kind in _USUAL_ARMS if getattr(self, kind) is not None)

    @property
    def varied(self) -> str:
        return self.arm or _USUAL_ARMS[self.kind]

    @model_validator(mode="after")
    def _changes_one_arm(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _USUAL_ARMS) != 1:
            raise ValueError(f"give exactly one of {', '.join(f'`{k}`' for k in _USUAL_ARMS)}")
        if kind_of(self.varied) != self.kind:
            raise ValueError(f"`{self.kind}` does not set the arm {self.varied}")
        return self


class VerifySettings(Settings):
    regime: Regime | None = Field(None, description="[σ_proc, σ_obs]; by default a random one.")
    seed: NonNegativeInt | None = Field(None, description="By default a random one.")
    taus: list[PositiveInt] | None = Field(
        None, description="Forcing intervals besides the fine-tuned one; by default a random one."
    )


class Study(MethodSections):
    name: Name = Field(description="Results go to results/NAME. By default the file's stem.")
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where training runs. All else runs on the CPU."
    )
    batching: Literal["auto", "seed", "regime"] = Field(
        "auto",
        description="`seed` gives each seed its own jobs, and `regime` puts all seeds in one. "
        "`auto` takes `regime` if `device` is `cuda`, or is `auto` on a machine with a GPU.",
    )
    grid: bool = Field(
        True,
        description="Whether to train the grid of `taus` and `seeds`, with its arms and verdicts. "
        "If not, each of the `recordings` gets the search of `palrnn fit`.",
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
    also: list[_Extra] = extension(
        [],
        description="Parts to add, which otherwise do not run. `control` trains a model without "
        "gates for each dataset and seed.",
    )
    curvature_arms: list[_Arm] | None = extension(
        None,
        description="Arms whose curvature is measured besides `calibrated`; by default all. No "
        "verdict or figure needs the others.",
    )
    merge: list[str] = extension(
        [],
        description="Folders of finished studies that differ only in their seeds. Their runs join "
        "this study's tables, verdicts and figures, except those of its own seeds.",
    )
    replace_published: bool = Field(
        False, exclude=True, description="Let `publish` replace a study of another name."
    )
    recordings: list[RecordingSettings] = Field([], description="Your own data: a list.")
    ablations: list[Ablation] = Field([], description="Variants of the arms: a list.")
    fit: SearchSettings = section(
        SearchSettings, "The search for a recording's model, with no grid."
    )
    system: SystemSettings = section(SystemSettings, "The simulated system.")
    training: ITFSettings = section(ITFSettings, "The model, and training by ITF.")
    evidence_fit: EvidenceFitSettings = section(EvidenceFitSettings, "The arm `evidence_fit`.")
    evidence: EvidenceSettings = section(EvidenceSettings, "Held-out evidence.")
    curvature: CurvatureSettings = section(CurvatureSettings, "Curvatures and the gap.")
    matrices: MatrixSettings = section(MatrixSettings, "Matrix-aware diagnostics.")
    dynamics: DynamicsSettings = section(DynamicsSettings, "Scores of long free runs.")
    forecasts: ForecastSettings = section(ForecastSettings, "Forecast scores.")
    control: ControlSettings = section(ControlSettings, "The control without gates.")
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
    verify: VerifySettings = Field(
        default_factory=VerifySettings,
        exclude=True,
        description="The part of the published study that `snakemake verify` recomputes.",
    )

    @property
    def root(self) -> Path:
        return Path("results") / self.name

    @property
    def datasets(self) -> list[str]:
        """Those that the config itself names. `Plan.datasets` has all."""
        named = (entry.name for entry in self.recordings if entry.name and not entry.each)
        return [*map(regime_name, self.regimes), *named]

    @property
    def tuned_tau(self) -> int:
        return self.finetune_tau or min(self.taus, key=lambda tau: (abs(tau - DEFAULT_TAU), tau))

    def ablated(self, ablation: Ablation) -> Settings:
        usual: Settings = getattr(self, ablation.kind)
        values = usual.model_dump() | getattr(ablation, ablation.kind)
        return validated(type(usual), values, f"ablation {ablation.name}")

    def _changed(self) -> set[str]:
        usual = {k: f.get_default(call_default_factory=True) for k, f in Study.model_fields.items()}
        return {key for key, value in self if value != usual[key]}

    def check_datasets(self, names: list[str]) -> None:
        _refuse_repeats("regimes and recordings", names)
        refuse_unknown("showcase_dataset", [self.showcase_dataset], names)
        refuse_unknown("ablation_datasets", self.ablation_datasets or [], names)
        for ablation in self.ablations:
            refuse_unknown(f"ablation {ablation.name}", ablation.datasets or [], names)

    @model_validator(mode="before")
    @classmethod
    def _simulates_only_for_a_grid(cls, values: Any) -> Any:
        if isinstance(values, dict) and not _FLAG.validate_python(values.get("grid", True)):
            return {"regimes": [], **values}
        return values

    @model_validator(mode="after")
    def _has_data(self) -> Self:
        if not (self.regimes or self.recordings):
            raise ValueError("there is no data: give `regimes` or `recordings`")
        if self.regimes and not self.grid:
            raise ValueError("`regimes` need the grid: leave out one of `regimes` and `grid`")
        if self.grid and self.fit != SearchSettings():
            raise ValueError("`fit` sets a search, which needs `grid: false`")
        if not self.grid and (unused := self._changed() - _KEYS_OF_A_SEARCH):
            raise ValueError(f"`{min(unused)}` belongs to the grid: leave out `grid: false`")
        channels, units = SYSTEMS[self.system.name].dimension, self.training.latent
        if self.regimes and units < channels:
            raise ValueError(
                f"training.latent is {units}, but {self.system.name} needs at least {channels}"
            )
        if len(self.datasets) == len(self.regimes) + len(self.recordings):
            self.check_datasets(self.datasets)
        return self

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.name.lower() == "published":
            raise ValueError("results/published is kept for the `publish` target: change `name`")
        _refuse_repeats("taus", self.taus)
        _refuse_repeats("seeds", self.seeds)
        _refuse_repeats("ablations", [ablation.name for ablation in self.ablations])
        refuse_unknown("finetune_tau", [self.finetune_tau], self.taus)
        if self.training.optimiser != ITFSettings().optimiser:
            # Imported late, since Numba would slow every start of Snakemake.
            from palrnn.paper.forcing.optimisers import optimiser_for

            optimiser_for(self.training)
        for ablation in self.ablations:
            self.ablated(ablation)
        return self


def _refuse_repeats(key: str, values: Sequence[Hashable]) -> None:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise InputError(f"{key}: {repeated[0]} is given twice")


def refuse_unknown(key: str, values: Sequence[Hashable], known: Sequence[Hashable]) -> None:
    if unknown := [value for value in values if value is not None and value not in known]:
        raise InputError(f"{key}: {unknown[0]} is not among {', '.join(map(str, known))}")
