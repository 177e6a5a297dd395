"""Settings of one attempt of the evidence fit."""

from pydantic import Field

from palrnn.settings.base import Settings

MAX_STATES = 20
MAX_WEIGHTS = 3_000
"""The Gauss–Newton matrix has the square of this many entries."""


class EvidenceFitSettings(Settings):
    gates: int = Field(16, ge=0, le=250, description="Rounded gates to start with, P.")
    added_gates: int = Field(
        24, ge=0, le=250, description="Most gates to add where the evidence asks for them."
    )
    hidden: int = Field(0, ge=0, le=MAX_STATES, description="States beyond the channels.")
    sharpness: float = Field(
        1.0, gt=0, description="Usual length of a row of U. At 30 the gates are nearly ReLUs."
    )
    span: float = Field(
        1.5, gt=0, description="Correlation times in the delay window that starts hidden states."
    )
    iterations: int = Field(30, ge=1, le=100_000, description="Most steps in one ascent.")
    second_order: bool = Field(
        True, description="Take Gauss–Newton steps, or else follow the score alone."
    )
    least_noise: float = Field(
        1e-4, gt=0, description="Floor of R while the weights are fitted, in standardised units."
    )
    most_drift: float | None = Field(
        None, gt=0, description="Ceiling of Q / R. A low one makes the filter predict far ahead."
    )
    repair: bool = Field(True, description="Mend free runs that escape, stop or miss the data.")

    @property
    def most_gates(self) -> int:
        return self.gates + self.added_gates
