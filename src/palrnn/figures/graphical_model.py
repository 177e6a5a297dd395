"""Figure 2: the probabilistic AL-RNN as a graphical model."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, Patch, Rectangle

from palrnn.figures.style import BLUE, FAINT, INK, ORANGE, WIDTH, Tables, styled

_RADIUS = 0.33
_LAWS = (
    (1.15, ORANGE, "Gates", r"$c_{t,j} \sim \mathrm{Bernoulli}(\Phi(z_{t,\,M-P+j}\,/\,\sigma_g))$"),
    (
        0.0,
        BLUE,
        "States",
        r"$z_{t+1} \sim \mathcal{N}(F(c_t)\,z_t + h,\ Q)$"
        "\n"
        r"$F(c) = \mathrm{diag}(A) + W\,\mathrm{diag}(1, \ldots, 1, c)$",
    ),
    (-1.25, INK, "Observations", r"$x_t \sim \mathcal{N}(z_{t,\,1:N},\ R)$"),
)


@styled
def draw(tables: Tables) -> Figure:
    figure = Figure(figsize=(WIDTH, 2.3))
    axes = figure.subplots()
    axes.set(xlim=(-1.3, 9.9), ylim=(-1.75, 1.65), aspect="equal")
    axes.set_axis_off()
    previous: list[Patch] = []
    for place, time in enumerate(("t-1", "t", "t+1")):
        x = 2.0 * place
        state = _node(axes, x, 0, f"z_{{{time}}}", BLUE)
        _arrow(axes, state, _node(axes, x, -1.25, f"x_{{{time}}}", INK, fill=FAINT))
        for parent in previous:
            _arrow(axes, parent, state)
        if time != "t+1":
            gate = _node(axes, x + 1, 1.15, f"c_{{{time}}}", ORANGE, square=True)
            _arrow(axes, state, gate)
            previous = [state, gate]
    for x in (-0.85, 4.85):
        axes.text(x, 0, r"$\cdots$", ha="center", va="center", size=11)
    for y, color, name, law in _LAWS:
        axes.text(5.7, y + 0.14, name, color=color, weight="bold", size=8, va="bottom")
        axes.text(5.7, y + 0.04, law, size=8.5, va="top", linespacing=1.5)
    return figure


def _node(
    axes: Axes, x: float, y: float, name: str, color: str, fill: str = "white", square: bool = False
) -> Patch:
    side = 1.8 * _RADIUS
    shape: Patch = (
        Rectangle((x - side / 2, y - side / 2), side, side) if square else Circle((x, y), _RADIUS)
    )
    shape.set(facecolor=fill, edgecolor=color, linewidth=1.2)
    axes.text(x, y, f"${name}$", ha="center", va="center", size=9)
    return axes.add_patch(shape)


def _arrow(axes: Axes, source: Patch, target: Patch) -> None:
    arrow = FancyArrowPatch(_centre(source), _centre(target), patchA=source, patchB=target)
    arrow.set(arrowstyle="-|>", mutation_scale=9, color=INK, linewidth=0.9)
    axes.add_patch(arrow)


def _centre(node: Patch) -> tuple[float, float]:
    x, y = node.get_path().get_extents(node.get_patch_transform()).get_points().mean(axis=0)
    return x, y
