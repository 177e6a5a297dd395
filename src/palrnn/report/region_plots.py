"""A noise-free orbit coloured by linear region, and the graph of moves between regions."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch
from scipy.sparse.csgraph import laplacian, shortest_path
from scipy.spatial.distance import cdist

from palrnn.analysis.regions import Regions
from palrnn.report.findings import Findings
from palrnn.report.plots import Plane
from palrnn.support.arrays import Array
from palrnn.support.plot_style import FAINT, INK, PALETTE, WIDTH, key, legend, styled
from palrnn.support.seeds import generator

GRAPH_REGIONS = 30
LABELLED_REGIONS = 10
_NODE_ROOM = 3.0  # Radii between two centres, which leaves room for an arrow.
_LABEL_ROOM = 0.06
_COLORS = PALETTE[:-1]


def _color(region: int) -> str:
    return _COLORS[region % len(_COLORS)] if region < GRAPH_REGIONS else FAINT


@styled
def regions(found: Findings, channels: Sequence[str]) -> Figure:
    assert found.regions
    figure = Figure(figsize=(WIDTH, 3.4))
    orbit, graph = figure.subplots(1, 2)
    plane = Plane(found, channels)
    path = np.column_stack(plane.project(found.regions.values[-plane.steps :]))
    labels = found.regions.labels[-plane.steps :]
    colors = [_color(label) for label in labels]
    if plane.smooth:
        segments = list(np.stack([path[:-1], path[1:]], axis=1))
        orbit.add_collection(LineCollection(segments, colors=colors[:-1], linewidths=0.5))
    else:
        orbit.scatter(path[:, 0], path[:, 1], s=2, c=colors, linewidths=0)
    taken, extent = [np.full(2, np.inf)], np.ma.masked_invalid(path).ptp(axis=0).filled(1) + 1e-12
    for region in np.unique(labels[labels < LABELLED_REGIONS]):
        inside = np.ma.masked_invalid(path[labels == region])
        box = {"boxstyle": "circle,pad=0.15", "fc": "white", "ec": _color(region), "lw": 0.8}
        middle = tuple(np.ma.median(inside, axis=0).filled(np.nan))
        if cdist([middle / extent], taken).min() < _LABEL_ROOM:  # 2 beside 8 would read as 28.
            continue
        taken.append(middle / extent)
        orbit.annotate(str(region + 1), middle, ha="center", va="center", size=5.5, bbox=box)
    plane.frame(orbit)
    orbit.set(ylabel=plane.labels[1], title="The noise-free orbit, by region")
    _graph(graph, found.regions)
    legend(figure, [key("rarer regions", FAINT, line="-")])
    return figure


def _graph(axes: Axes, visited: Regions) -> None:
    count = min(len(visited.occupancy), GRAPH_REGIONS)
    moves = visited.transitions[(visited.transitions[:, :2] < count).all(axis=1)]
    nodes, largest = [], min(0.15, 0.43 / np.sqrt(count))
    for region, (x, y) in enumerate(spaced(_layout(count, moves), _NODE_ROOM * largest)):
        size = 0.6 + 0.4 * np.sqrt(visited.occupancy[region] / visited.occupancy[0])
        radius = size * largest
        nodes.append(Circle((x, y), radius, fc="white", ec=_color(region), lw=1.6, zorder=2))
        axes.add_patch(nodes[-1])
        axes.text(x, y, str(region + 1), ha="center", va="center_baseline", size=5.5)
    for source, target, times in moves:
        share = times / moves[:, 2].max()
        arrow = FancyArrowPatch(
            nodes[source].center,
            nodes[target].center,
            patchA=nodes[source],
            patchB=nodes[target],
            shrinkA=0.5,
            shrinkB=0.5,
            connectionstyle="arc3,rad=0.1",
            arrowstyle="-|>",
            mutation_scale=5,
        )
        arrow.set(color=INK, linewidth=0.3 + share, alpha=0.35 + 0.65 * share)
        axes.add_patch(arrow)
    which = "regions" if count == len(visited.occupancy) else f"the {count} most visited regions"
    axes.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal", title=f"Moves between {which}")
    axes.set_axis_off()


def _layout(count: int, moves: Int[Array, "move 3"]) -> Float[Array, "region 2"]:
    """Places in [−1, 1]² whose distances follow the number of moves between two regions.

    Classical scaling gives the start, and stress majorisation refines it.
    """
    if count == 1:
        return np.zeros((1, 2))
    linked = np.zeros((count, count))
    linked[moves[:, 0], moves[:, 1]] = 1
    hops = shortest_path(linked, directed=False)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    centring = np.eye(count) - 1 / count
    places = np.linalg.eigh(-centring @ hops**2 @ centring)[1][:, :-3:-1]
    # Regions with the same neighbours would otherwise start, and stay, in one place.
    places = places + 0.01 * generator("layout").standard_normal(places.shape)
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    inverse = np.linalg.pinv(laplacian(weights), rcond=1e-10)
    for _ in range(200):
        apart = np.maximum(cdist(places, places), 1e-9)
        places = inverse @ laplacian(weights * hops / apart) @ places
    places -= (places.max(axis=0) + places.min(axis=0)) / 2
    reach = np.abs(places).max(axis=0)
    return places / np.maximum(reach, reach.max() / 2)


def spaced(places: Float[Array, "region 2"], least: float) -> Float[Array, "region 2"]:
    """Places within [−1, 1]², pushed apart until no two are nearer than `least`."""
    places = places + 0.01 * least * generator("spacing").standard_normal(places.shape)
    for _ in range(500):
        apart = cdist(places, places) + least * np.eye(len(places))
        push = np.maximum(least - apart, 0) / np.maximum(apart, 1e-9) / 2
        places = np.clip(places + laplacian(push) @ places, -1, 1)
    return places
