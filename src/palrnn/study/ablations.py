"""An ablation: one of the arms with some of its settings changed."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from palrnn.arms import EVIDENCE_FIT, TUNED_ARMS, kind_of
from palrnn.settings.base import Settings, extension
from palrnn.study.sources import Name

_USUAL_ARMS = {"guarded": "guarded", "saem": "saem_full", EVIDENCE_FIT: EVIDENCE_FIT}
if TYPE_CHECKING:
    _Arm = str
else:
    _Arm = Literal[(*TUNED_ARMS, EVIDENCE_FIT)]


class Ablation(Settings):
    name: Name = Field(description="Its rows carry the arm `ablation_NAME`.")
    guarded: dict[str, Any] | None = extension(
        None, description="The keys of `guarded` that it changes."
    )
    saem: dict[str, Any] | None = extension(None, description="Or those of `saem`.")
    evidence_fit: dict[str, Any] | None = extension(None, description="Or those of `evidence_fit`.")
    arm: _Arm | None = extension(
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
