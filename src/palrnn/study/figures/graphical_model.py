"""Figure 2: the probabilistic AL-RNN as a graphical model."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle

from palrnn.support.plot_style import BLUE, FAINT, INK, ORANGE, WIDTH, Tables, styled

_Node = Circle | Rectangle
_RADIUS, _SIDE = 0.33, 0.594
_STATES = r"""$z_{t+1} \sim \mathcal{N}(F(c_t)\,z_t + h,\ Q)$
$F(c) = \mathrm{diag}(A) + W\,\mathrm{diag}(1, \ldots, 1, c)$"""
_LAWS = (
    (1.15, ORANGE, "Gates", r"$c_{t,j} \sim \mathrm{Bernoulli}(\Phi(z_{t,\,M-P+j}\,/\,\sigma_g))$"),
    (0.0, BLUE, "States", _STATES),
    (-1.25, INK, "Observations", r"$x_t \sim \mathcal{N}(z_{t,\,1:N},\ R)$"),
)


@styled
def draw(tables: Tables) -> Figure:
    figure = Figure(figsize=(WIDTH, 2.3))
    axes = figure.subplots()
    axes.set(xlim=(-1.3, 9.9), ylim=(-1.75, 1.65), aspect="equal")
    axes.set_axis_off()
    previous: list[_Node] = []
    for place, time in enumerate(("t-1", "t", "t+1")):
        x = 2.0 * place
        state = _node(axes, x, 0, f"z_{{{time}}}", BLUE)
        _arrow(axes, state, _node(axes, x, -1.25, f"x_{{{time}}}", INK))
        for parent in previous:
            _arrow(axes, parent, state)
        if time != "t+1":
            gate = _node(axes, x + 1, 1.15, f"c_{{{time}}}", ORANGE)
            _arrow(axes, state, gate)
            previous = [state, gate]
    for x in (-0.85, 4.85):
        axes.text(x, 0, r"$\cdots$", ha="center", va="center", size=11)
    for y, color, name, law in _LAWS:
        axes.text(5.7, y + 0.14, name, color=color, weight="bold", size=8, va="bottom")
        axes.text(5.7, y + 0.04, law, size=8.5, va="top", linespacing=1.5)
    return figure


def _node(axes: Axes, x: float, y: float, name: str, color: str) -> _Node:
    """Gates (c) are square, and observations (x) shaded."""
    square = Rectangle((x - _SIDE / 2, y - _SIDE / 2), _SIDE, _SIDE)
    shape = square if name.startswith("c") else Circle((x, y), _RADIUS)
    shape.set(facecolor=FAINT if name.startswith("x") else "white", edgecolor=color, linewidth=1.2)
    axes.text(x, y, f"${name}$", ha="center", va="center", size=9)
    axes.add_patch(shape)
    return shape


def _arrow(axes: Axes, source: _Node, target: _Node) -> None:
    ends: Any = source.get_center(), target.get_center()
    arrow = FancyArrowPatch(*ends, patchA=source, patchB=target)
    arrow.set(arrowstyle="-|>", mutation_scale=9, color=INK, linewidth=0.9)
    axes.add_patch(arrow)
