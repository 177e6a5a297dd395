"""What an equation may hold: its variables, its terms, and which are required or forbidden."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import comb

import numpy as np
from jaxtyping import Bool, Float, Int

from palrnn.data.series import listed
from palrnn.fitting.equations.evidence import Observed
from palrnn.fitting.equations.field import Columns, term_values
from palrnn.fitting.equations.terms import Term, Variables, parsed, polynomials, symbols, text_of
from palrnn.support.arrays import Array
from palrnn.support.errors import InputError

USUAL_DEGREE, MOST_ORDER = 3, 3
_USUAL_COEFFICIENTS, _MOST_COEFFICIENTS = 700, 2_000
_DEPENDENT, _SAMPLE = 1e-9, 5_000
_Rule = tuple[int | None, Term]


@dataclass(frozen=True)
class Layout:
    """Equations of a higher `order` have the channels' derivatives as states, or a map its lags.

    `labels` names the inputs that come from each column of text.
    """

    channels: tuple[str, ...]
    inputs: tuple[str, ...]
    dt: float | None
    labels: tuple[tuple[str, ...], ...] = ()
    order: int = 1

    @property
    def states(self) -> tuple[str, ...]:
        endings = ("", "_dot", "_ddot") if self.dt else ("", "_lag1", "_lag2")
        return tuple(name + ending for ending in endings[: self.order] for name in self.channels)

    @property
    def variables(self) -> Variables:
        return symbols([*self.states, *self.inputs])

    @property
    def free(self) -> Int[Array, " equation"]:
        """The states whose equations are unknown. The others only define a derivative or a lag."""
        return np.arange(len(self.channels)) + bool(self.dt) * (
            len(self.states) - len(self.channels)
        )

    def definitions(self, terms: Sequence[Term]) -> Float[Array, "state term"]:
        coefficients, N = np.zeros((len(self.states), len(terms))), len(self.channels)
        for state in np.setdiff1d(np.arange(len(self.states)), self.free):
            coefficients[state, terms.index(self.variables[state + (N if self.dt else -N)])] = 1
        return coefficients

    def first_path(self, data: Observed) -> Columns:
        def following(trial: Columns) -> Columns:
            if not self.dt:
                return np.c_[trial[:, :1], trial[:, :-1]]
            return np.gradient(trial, self.dt, axis=1) if trial.shape[1] > 1 else 0 * trial

        parts = [np.split(data.signal, np.flatnonzero(data.is_first)[1:], axis=1)]
        while len(parts) < self.order:
            parts.append(list(map(following, parts[-1])))
        return np.concatenate([np.hstack(trials) for trials in parts])


@dataclass(frozen=True, eq=False)
class Library:
    terms: tuple[Term, ...]
    required: Bool[Array, "equation term"]
    allowed: Bool[Array, "equation term"]


@dataclass(frozen=True)
class Wishes:
    """What the user asks for. A rule is a list of terms, after `CHANNEL:` if it is for just one."""

    degree: int | None = None
    terms: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()

    def least_order(self, layout: Layout) -> int:
        """The order that the added and required terms need. Any that cannot be read is an error."""
        added, required, _ = self._read(layout)
        used = {one.name for _, term in (*added, *required) for one in term.free_symbols}
        states = self._widest(layout).states
        return 1 + max((n for n, s in enumerate(states) if s in used), default=0) // len(
            layout.channels
        )

    def library(self, layout: Layout, path: Columns, data: Observed) -> Library:
        """Without the terms that earlier ones add up to on the data, as u² does for a switch u."""
        variables, (added, required, forbidden) = layout.variables, self._read(layout)
        known, own = ([term for _, term in rules] for rules in (required, added))
        linear, usual = polynomials(variables, 1), self._polynomials(layout)
        terms = tuple(dict.fromkeys([*linear, *own, *known, *usual]))
        rows = slice(None, None, -(-path.shape[1] // _SAMPLE))
        values = term_values(terms, variables, path[:, rows], data.inputs[:, rows])
        for term in (*own, *known):
            if not np.isfinite(term_values((term,), variables, path, data.inputs)).all():
                raise InputError(f"the term {text_of(term)} is not finite on all of the data")
        first = [terms.index(term) for term in dict.fromkeys(known)]
        others = [n for n, term in enumerate(terms) if n not in first and term in {*own, *usual}]
        kept = _independent(values, [*first, *others])
        if lost := [text_of(terms[n]) for n in first if not kept[n]]:
            raise InputError(
                f"the data cannot tell the term {lost[0]} from the other required ones"
            )

        def marked(rules: list[_Rule]) -> Bool[Array, "equation term"]:
            channels = range(len(layout.channels))
            return np.array(
                [[(n, t) in rules or (None, t) in rules for t in terms] for n in channels]
            )

        allowed = marked([*added, *((None, term) for term in usual)]) & ~marked(forbidden)
        if both := [text_of(terms[n]) for n in np.nonzero(marked(required) & marked(forbidden))[1]]:
            raise InputError(f"the term {both[0]} is both required and forbidden")
        allowed = (allowed & kept) | marked(required)
        kept[: len(linear)] = True  # Derivatives and lags are defined by these.
        terms = tuple(term for term, is_kept in zip(terms, kept, strict=True) if is_kept)
        own_required = np.array(
            [
                [(n, t) in required or (None, t) in required for t in terms]
                for n in range(len(layout.channels))
            ]
        )
        return Library(terms, own_required, allowed[:, kept])

    def _polynomials(self, layout: Layout) -> list[Term]:
        """Each label but a column's first multiplies them too, up to the degree that has room."""
        named = {name for column in layout.labels for name in column}
        plain = tuple(one for one in layout.variables if one.name not in named)
        labels = symbols([name for column in layout.labels for name in column[1:]])

        def size(degree: int, by_label: int) -> int:
            counts = (comb(len(plain) + own, own) for own in (degree, by_label))
            return len(layout.channels) * int(np.dot([*counts], [1, len(labels)]))

        roomy = [n for n in range(2, USUAL_DEGREE + 1) if size(n, 0) <= _USUAL_COEFFICIENTS]
        degree = max(roomy, default=1) if self.degree is None else self.degree
        if size(degree, 0) > _MOST_COEFFICIENTS:
            raise InputError(
                f"equations of degree {degree} in {len(plain)} variables have {size(degree, 0):,} "
                f"coefficients to choose among, and the limit is {_MOST_COEFFICIENTS:,}. Lower the "
                "degree, or fit fewer channels."
            )
        roomy = [n for n in range(degree + 1) if size(degree, n) <= _USUAL_COEFFICIENTS]
        factors = polynomials(plain, max(roomy, default=0))
        return [*polynomials(plain, degree), *(term * one for term in factors for one in labels)]

    def _widest(self, layout: Layout) -> Layout:
        return replace(layout, order=MOST_ORDER)

    def _read(self, layout: Layout) -> list[list[_Rule]]:
        widest = self._widest(layout)
        groups = self.terms, self.require, self.forbid
        return [[rule for text in texts for rule in _rules(text, widest)] for texts in groups]


def _rules(text: str, layout: Layout) -> list[_Rule]:
    """A channel's name may hold a colon itself."""
    for place in (n for n, sign in enumerate(text) if sign == ":"):
        if (name := text[:place].strip()) in layout.states:
            channel = layout.states.index(name) % len(layout.channels)
            return [(channel, term) for term in parsed(text[place + 1 :], layout.variables)]
    if ":" in text and not any(":" in one.name for one in layout.variables):
        raise InputError(
            f"{text!r} is for the equation of {text.partition(':')[0].strip()!r}, but the channels "
            f"are {listed(layout.channels)}"
        )
    return [(None, term) for term in parsed(text, layout.variables)]


def _independent(values: Float[Array, "term case"], order: list[int]) -> Bool[Array, " term"]:
    basis, kept = np.empty((0, values.shape[1])), np.zeros(len(values), bool)
    for n in order:
        left = values[n] - basis @ values[n] @ basis
        left -= basis @ left @ basis
        if (size := np.linalg.norm(left)) > _DEPENDENT * np.linalg.norm(values[n]):
            basis, kept[n] = np.r_[basis, left[None] / size], True
    return kept
