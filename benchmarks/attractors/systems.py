"""The benchmark's systems as formulas in x0, x1, …, and the ones that do not come from dysts."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from palrnn.support.files import write_text

DEVELOPMENT, HELD_OUT = "development", "held-out"


@dataclass(frozen=True)
class System:
    """`formulas` give dx/dt of a flow sampled every `dt`, or a map's next state if `dt` is None.

    `excluded` says why a system takes no part.
    """

    name: str
    half: str
    formulas: tuple[str, ...] = ()
    start: tuple[float, ...] = ()
    dt: float | None = None
    excluded: str = ""


def write_systems(path: Path, systems: list[System]) -> None:
    write_text(path, json.dumps([asdict(system) for system in systems], indent=1))


def read_systems(path: Path) -> list[System]:
    return [System(**entry) for entry in json.loads(path.read_text(encoding="utf-8"))]


_TURN = "(0.4 - 6 / (1 + x0**2 + x1**2))"

# The four maps that the method was designed on are the development half.
MAPS = [
    System("LogisticMap", DEVELOPMENT, ("3.9 * x0 * (1 - x0)",), (0.3,)),
    System("TentMap", DEVELOPMENT, ("1.9 * min(x0, 1 - x0)",), (0.3,)),
    System("HenonMap", DEVELOPMENT, ("1 - 1.4 * x0**2 + x1", "0.3 * x0"), (0.1, 0.1)),
    System(
        "IkedaMap",
        DEVELOPMENT,
        (
            f"1 + 0.9 * (x0 * math.cos{_TURN} - x1 * math.sin{_TURN})",
            f"0.9 * (x0 * math.sin{_TURN} + x1 * math.cos{_TURN})",
        ),
        (0.1, 0.1),
    ),
    System("RickerMap", HELD_OUT, ("20 * x0 * math.exp(-x0)",), (0.3,)),
    System("CubicMap", HELD_OUT, ("2.8 * x0 - x0**3",), (0.3,)),
    System("LoziMap", HELD_OUT, ("1 - 1.7 * abs(x0) + x1", "0.5 * x0"), (0.1, 0.1)),
    System("HolmesMap", HELD_OUT, ("x1", "2.77 * x1 - 0.2 * x0 - x1**3"), (1.6, 0.0)),
    System("BurgersMap", HELD_OUT, ("0.75 * x0 - x1**2", "1.75 * x1 + x0 * x1"), (-0.1, 0.1)),
    System(
        "TinkerbellMap",
        HELD_OUT,
        ("x0**2 - x1**2 + 0.9 * x0 - 0.6013 * x1", "2 * x0 * x1 + 2 * x0 + 0.5 * x1"),
        (-0.72, -0.64),
    ),
]

LORENZ96 = System(
    "Lorenz96Ten",
    DEVELOPMENT,
    tuple(f"(x{(i + 1) % 10} - x{(i - 2) % 10}) * x{(i - 1) % 10} - x{i} + 8" for i in range(10)),
    (8.1, *[8.0] * 9),
    dt=0.04,
)

# The system of the paper's regimes, at the paper's time step.
LORENZ63 = System(
    "Lorenz63",
    DEVELOPMENT,
    ("10 * (x1 - x0)", "x0 * (28 - x2) - x1", "x0 * x1 - 8 / 3 * x2"),
    (1.0, 2.0, 3.0),
    dt=0.01,
)
