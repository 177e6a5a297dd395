"""Each recording, with its training and test parts and the length of its forecasts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.io import loadmat

from palrnn.api.backtest import Split
from palrnn.data.series import Series
from palrnn.support.arrays import Trials, Values

Fetch = Callable[[str], Path]


@dataclass(frozen=True, eq=False)
class Case:
    """Trials that are for training up to their `cuts`, and for the test from there on.

    A driven system has its input as the last column. Its last trial is the test, of which the first
    `given` rows may set the state. Its `horizon` is the length of the runs that tune the peers, and
    its output is in `unit`.
    """

    trials: Trials
    cuts: Sequence[int]
    horizon: int
    given: int = 0
    unit: str = ""

    @property
    def split(self) -> Split:
        return Split.of(self._series(self.trials), self.cuts)

    @property
    def training(self) -> Series:
        pairs = zip(self.trials, self.cuts, strict=True)
        return self._series([trial[:cut] for trial, cut in pairs if cut])

    def _series(self, trials: Trials) -> Series:
        if not self.given:
            return Series(tuple(trials))
        inputs = Series(tuple(trial[:, -1:] for trial in trials))
        return Series(tuple(trial[:, :-1] for trial in trials), inputs=inputs)

    def save(self, path: Path) -> None:
        rest = {name: value for name, value in vars(self).items() if name != "trials"}
        np.savez(path, rows=np.vstack(self.trials), lengths=list(map(len, self.trials)), **rest)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            stored = dict(file)
        trials = np.split(stored.pop("rows"), np.cumsum(stored.pop("lengths"))[:-1])
        return cls(trials, **{name: value.tolist() for name, value in stored.items()})


def in_time(values: Values, horizon: int) -> Case:
    """The last quarter is the test."""
    rows = np.asarray(values, float).reshape(len(values), -1)
    return Case([rows], [3 * len(rows) // 4], horizon)


def apart(training: Trials, test: Trials, horizon: int, given: int = 0, unit: str = "") -> Case:
    trials = [np.asarray(trial, float) for trial in (*training, *test)]
    return Case(trials, [*map(len, training), *[0] * len(test)], horizon, given, unit)


def laser(_: Fetch) -> Case:
    from reservoirpy.datasets import santafe_laser

    return in_time(santafe_laser(), 32)


def ecg(_: Fetch) -> Case:
    from sleepecg import get_toy_ecg

    return in_time(get_toy_ecg()[0], 360)


def plankton(fetch: Fetch) -> Case:
    file = fetch("beninca_plankton/transformed_data_Nature2008.csv")
    table = pd.read_csv(file, skiprows=7, usecols=range(1, 13), nrows=692, encoding="latin-1")
    # Three of the species were counted in only a short part of the experiment.
    return in_time(table.dropna(axis=1, thresh=len(table) // 2), 10)


def circuit(fetch: Fetch) -> Case:
    # The circuit is at rest in the first rows.
    return in_time(np.loadtxt(fetch("jerk_circuit/Jerk_ai0_4_6.dat"))[100:], 40)


def flag(file: Path, horizon: int) -> Case:
    runs = [run.T for run in loadmat(file)["xData"][:, 1]]
    cut = 3 * len(runs) // 4
    return apart(runs[:cut], runs[cut:], horizon)


def geyser(fetch: Fetch) -> Case:
    return in_time(np.loadtxt(fetch("geyser/geyser_train_test.csv.gz"), max_rows=30_000), 90)


def gait(fetch: Fetch) -> Case:
    return in_time(pd.read_csv(fetch("gait/gait_marker_trackers_patient1_speed1.csv.gz")), 400)


def measles(fetch: Fetch) -> Case:
    from rdata import read_rda

    return in_time(read_rda(fetch("measles/twentymeas.RData"))["twentymeas"]["London"]["cases"], 26)


def blowflies(fetch: Fetch) -> Case:
    table = pd.read_csv(fetch("blowflies/blowflies.csv"), sep=";")
    return in_time(table["count"][table["set"] == 4], 19)


def nino3(fetch: Fetch) -> Case:
    anomaly = np.loadtxt(fetch("enso/ElNino_data.csv"), delimiter=",", skiprows=3, usecols=2)
    return in_time(anomaly, 12)


def pendulum(fetch: Fetch) -> Case:
    file = loadmat(fetch("single_pendulum_multiarm/SinglePendulumDataForParameterEstimation.mat"))
    training, test = ([run.T for run in file[name][:, 0]] for name in ("Y_id", "Y_vad"))
    return apart(training, test, 1500)


def silverbox(fetch: Fetch) -> Case:
    file = loadmat(fetch("silverbox/SNLS80mV.mat"))
    rows = np.c_[1000 * file["V2"][0], file["V1"][0]]
    return apart([rows[40_650:105_712]], [rows[105_712:127_400]], 250, given=50, unit="mV")


def tanks(fetch: Fetch) -> Case:
    table = pd.read_csv(fetch("cascaded_tanks/dataBenchmark.csv"))
    return apart([table[["yEst", "uEst"]]], [table[["yVal", "uVal"]]], 200, given=50, unit="V")


def emps(fetch: Fetch) -> Case:
    files = (loadmat(fetch(f"emps/DATA_EMPS{ending}.mat")) for ending in ("", "_PULSES"))
    training, test = (np.c_[1000 * file["qm"], file["vir"]] for file in files)
    return apart([training], [test], 2000, given=20, unit="mm")


RECORDINGS: dict[str, Callable[[Fetch], Case]] = {
    "laser": laser,
    "circuit": circuit,
    "electrode": lambda fetch: in_time(np.loadtxt(fetch("electrochemical/12.csv")), 60),
    "flag-chaotic": lambda fetch: flag(fetch("inverted_flag/chaotic_trajectories.mat"), 130),
    "flag-periodic": lambda fetch: flag(fetch("inverted_flag/xData.mat"), 300),
    "geyser": geyser,
    "gait": gait,
    "measles": measles,
    "blowflies": blowflies,
    "nino3": nino3,
    "plankton": plankton,
    "ecg": ecg,
    "pendulum": pendulum,
    "silverbox": silverbox,
    "tanks": tanks,
    "emps": emps,
}
