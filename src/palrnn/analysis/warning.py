"""The words of every warning about a model or its data: what is wrong, and what to try.

`checks` and `verdicts` decide when each applies.
"""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from palrnn.data.series import listed
from palrnn.data.time_scale import FEWEST_PERIODS

logger = logging.getLogger(__name__)
FEW_ROWS = 1_000
_AGAIN = "Fit again with another --seed, a larger --budget, or a longer recording."


class Caution(NamedTuple):
    headline: str
    advice: str

    def __str__(self) -> str:
        return f"{self.headline} {self.advice}"


def once(cautions: Iterable[Caution], said: Sequence[str] = ()) -> list[Caution]:
    """The first of each kind, unless one of that kind has been `said`."""
    firsts: dict[str, Caution] = {}
    for caution in cautions:
        if not any(text.startswith(caution.headline) for text in said):
            firsts.setdefault(caution.headline, caution)
    return list(firsts.values())


def announced(cautions: Iterable[Caution], said: Sequence[str] = ()) -> tuple[str, ...]:
    """The `warnings` of a result. They are logged too, for callers who read only the numbers."""
    texts = (*said, *map(str, once(cautions, said)))
    for text in texts:
        logger.warning("%s", text)
    return texts


# The data.


def other_units(name: str, others: int, offset: float, spread: float, is_scaled: bool) -> Caution:
    more = f" (and {others:,} more are far off)" if others else ""
    usual = "in training" if is_scaled else "in the model's own runs"
    remedy = "." if is_scaled else ", or import the model with --standardize."
    return Caution(
        "The data seem to be in other units than the model's.",
        f"The channel {name!r} has {spread:.4g} times the scale that it has {usual}, and an offset "
        f"of {offset:.4g} standard deviations{more}. The scores then say nothing about the model. "
        f"Convert the units and remove any trend{remedy}",
    )


def other_unit_names(name: str, given: str, trained: str) -> Caution:
    return Caution(
        "The data seem to be in other units than the model's.",
        f"The channel {name!r} is in {given!r}, and was in {trained!r} in training. Nothing is "
        "converted.",
    )


def far_inputs(names: Sequence[str]) -> Caution:
    return Caution(
        "The inputs lie far outside their training range.",
        f"The model can only guess the effect of {listed(names)} there. Check the units.",
    )


def missing_values(seen: int, total: int, empty: Sequence[str], sparse: Sequence[str]) -> Caution:
    gaps = f"There is no value at all in {listed(empty)}. " if empty else ""
    gaps += f"Over half are missing in {listed(sparse)}. " if sparse else ""
    return Caution(
        "Many values are missing.",
        f"{gaps}Only {seen:,} of {total:,} values can be scored, so the evidence per step "
        "cannot be compared with that of a complete recording. Spectra bridge gaps with straight "
        "lines.",
    )


def training_rows(share: float) -> Caution:
    return Caution(
        "These are training data.",
        f"The model was fitted to about {round(20 * share) / 20:.0%} of these rows, so the scores "
        "flatter it. Score it on held-out data.",
    )


def too_little_data(rows: int, periods: float) -> Caution:
    needed = max(FEW_ROWS, rows * FEWEST_PERIODS / max(periods, 1e-3))
    return Caution(
        "Too little data.",
        f"The recording is too short to judge an attractor by, or it drifts: {rows:,} rows hold "
        f"about {periods:,.0f} of its periods. A poor model can then score like a good one. Remove "
        f"any trend, or record at least {needed:,.0f} rows.",
    )


def drift(names: Sequence[str]) -> Caution:
    return Caution(
        "The recording drifts.",
        f"The level of {listed(names)} wanders over the whole recording, as in a random walk or a "
        "trend. Such data are not stationary and show no attractor, so a score near its floor says "
        "nothing. Remove the drift, or record for much longer.",
    )


def high_floor(part: str, floor: float) -> Caution:
    return Caution(
        f"The {part} is too short to judge the attractor.",
        f"Its two halves visit different places: they differ by a D_stsp of {floor:.1f}, so a "
        "score near that floor says little. Run `evaluate` on a longer recording.",
    )


def blurred_spectrum() -> Caution:
    return Caution(
        "Too little data to judge the spectrum.",
        "At this length, the smoothing of D_H is so wide that it blurs the main peak away, so a "
        "small D_H says little.",
    )


# The model.


def diverges(count: int, runs: int) -> Caution:
    return Caution(
        "The noise-free model diverges.",
        f"It grows without bound in {count} of {runs} free runs. Use it for short forecasts only. "
        + _AGAIN,
    )


def diverges_with_noise(count: int, runs: int, steps: int) -> Caution:
    return Caution(
        "The noisy model diverges.",
        f"Noise throws {count} of {runs} runs of {steps:,} steps off the attractor, though the "
        "noise-free model stays bounded. Check any long series that you generate with noise.",
    )


def comes_to_rest(count: int, runs: int) -> Caution:
    return Caution(
        "The model collapses to a fixed point.",
        f"Without noise it comes to rest in {count} of {runs} free runs. That is right only if the "
        f"system settles, or if noise keeps it moving. {_AGAIN}",
    )


def partly_chaotic() -> Caution:
    return Caution(
        "The model is not always chaotic.",
        "Some free runs stay chaotic and others end in regular motion, so the exponents depend on "
        "the start.",
    )


def misses_places(over_floor: float, fits_with_noise: bool) -> Caution:
    aside = "Runs with noise fit, so the system may need its noise to get there. "
    return Caution(
        "Free runs miss places that the data visit.",
        f"D_stsp is {over_floor:.1f} times its floor. {aside if fits_with_noise else ''}{_AGAIN}",
    )


def other_rhythm(d_h: float, floor: float) -> Caution:
    return Caution(
        "The model's rhythm differs from the data's.",
        f"D_H is {d_h:.2f}, and {floor:.2f} between the data's halves. Filter out any slow drift.",
    )


def only_linear() -> Caution:
    return Caution(
        "Nothing beyond a linear model was found.",
        "An autoregression predicts held-out rows as well as the model does. The recording may be "
        "noise, too short or sampled too coarsely, or the model may not suit it.",
    )


def small_ensemble(kept: int, wanted: int) -> Caution:
    return Caution(
        "Several refits failed.",
        f"The ensemble has {kept} models and not {wanted}, since the others diverged or predicted "
        "clearly worse. A longer recording would help.",
    )


def unidentified(numbers: Sequence[int]) -> Caution:
    names = ", ".join(f"λ{number}" for number in numbers)
    return Caution(
        "The data do not identify every exponent.",
        f"They bound {names} from one side only. Noise hides how fast errors shrink, and hidden "
        "states add exponents of their own.",
    )


def tuned_for_the_worse(changes: Sequence[str]) -> Caution:
    return Caution(
        "Fine-tuning made the model worse.",
        f"On the held-out part, {', and '.join(changes)}. Keep the model that you began with, "
        "unless `evaluate` on other data speaks for the new one.",
    )


def other_gates(given: int, best: int, errors: tuple[float, float]) -> Caution:
    return Caution(
        "The number of gated units seems wrong.",
        f"Under teacher forcing, the mean squared error on the data is {errors[0]:.3g} with "
        f"{given} gated units, and {errors[1]:.3g} with {best}. Import it with --gated {best}.",
    )
