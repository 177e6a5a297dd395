import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from palrnn.data.series import Series
from palrnn.io.read import read_series
from palrnn.settings.reading import ReadSettings
from palrnn.support.errors import InputError

VALUES = np.random.default_rng(0).integers(-99, 99, size=(2, 40, 3))
SAVERS = {
    ".npy": np.save,
    ".npz": lambda path, array: np.savez(path, data=array),
    ".mat": lambda path, array: savemat(path, {"data": array}),
}


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize("dtype", [np.int16, np.float32, ">f8"])
@pytest.mark.parametrize(
    ("array", "expected"),
    [(VALUES[0, :, 0], VALUES[:1, :, :1]), (VALUES[0], VALUES[:1]), (VALUES, VALUES)],
)
def test_array_files(tmp_path, suffix, dtype, array, expected):
    SAVERS[suffix](tmp_path / f"data{suffix}", array.astype(dtype))
    trials = read_series(tmp_path / f"data{suffix}").trials
    np.testing.assert_array_equal(trials, expected)
    assert trials[0].dtype == np.float64


def test_variables_of_an_archive(tmp_path):
    path, first = tmp_path / "data.npz", VALUES[0]
    np.savez(path, first, first[:7])
    assert [len(trial) for trial in read_series(path).trials] == [40, 7]
    np.savez(path, t=np.arange(40) / 8, states=first)
    assert (read_series(path).dt, read_series(path).n_channels) == (0.125, 3)
    np.savez(path, x=first[:, 0], y=first[:, 1], dt=0.5)
    assert (read_series(path).dt, read_series(path).channels) == (0.5, ("x", "y"))
    np.savez(path, train=first, test=VALUES[1])
    with pytest.raises(InputError, match=r"'train', 'test'.*--key"):
        read_series(path)
    np.testing.assert_array_equal(read_series(path, ReadSettings(key="test")).trials, VALUES[1:])


def test_matlab_cells_are_trials_and_structs_are_opened(tmp_path):
    cells = np.empty(2, object)
    cells[:] = [VALUES[0], VALUES[1, :9]]
    savemat(tmp_path / "data.mat", {"recording": {"trials": cells, "who": "me"}})
    assert [t.shape for t in read_series(tmp_path / "data.mat").trials] == [(40, 3), (9, 3)]


def test_several_files_are_trials_matched_by_name(tmp_path):
    frame = pd.DataFrame(VALUES[0], columns=list("xyz"))
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame[list("zxy")].to_csv(tmp_path / "b.csv", index=False)
    frame[list("xy")].to_csv(tmp_path / "c.csv", index=False)
    series = read_series([tmp_path / "a.csv", tmp_path / "b.csv"])
    np.testing.assert_array_equal(series.trials, [VALUES[0], VALUES[0]])
    with pytest.raises(InputError, match=r"c.csv lacks the channels 'z'"):
        read_series([tmp_path / "a.csv", tmp_path / "c.csv"])


def test_objects_in_memory():
    import torch

    first = VALUES[0].astype(float)
    tensor = torch.tensor(first, dtype=torch.bfloat16, requires_grad=True)
    for data in (first, first.tolist(), [first], tensor, pd.DataFrame(first).astype("Int64")):
        np.testing.assert_array_equal(read_series(data).trials, [first])
    masked = read_series(np.ma.masked_less(first, 0)).trials[0]
    np.testing.assert_array_equal(np.isnan(masked), first < 0)
    index = pd.MultiIndex.from_product([["a", "b"], np.arange(40) / 2])
    series = read_series(pd.DataFrame(VALUES.reshape(80, 3), index, list("xyz")))
    np.testing.assert_array_equal(series.trials, VALUES)
    assert series.dt == 0.5


def test_reading_leaves_the_callers_array_alone():
    data = np.array([1.0, -999.0, 3.0])
    assert np.isnan(read_series(data, ReadSettings(missing=("-999",))).trials[0][1])
    assert data[1] == -999


def test_a_transposed_array_names_the_flag():
    wide = np.random.default_rng(0).normal(size=(3, 80_000))
    with pytest.raises(InputError, match=r"looks transposed.*--transpose"):
        read_series(wide)
    np.testing.assert_array_equal(read_series(wide, ReadSettings(transpose=True)).trials[0], wide.T)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.array([[1, 2], [3, np.inf]]), r"row 2 \(index 1\), column 2.*infinite"),
        (np.ones(5, complex), "real numbers"),
        (np.ones((2, 2, 2, 2)), "shape"),
        (np.ones((0, 3)), "empty"),
        (np.full(5, np.nan), "no values"),
        ([[1, 2], [3]], "rectangular"),
        (np.broadcast_to(0.0, (6000, 10_001)), "limit is 10,000"),
        (np.broadcast_to(0.0, (10**10, 3)), "limit is 100,000,000"),
        ("absent.npy", "absent.npy: No such file"),
        ("data.json", "Save the data as .csv"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(InputError, match=message):
        read_series(data)


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize("kept", [0, 20, 500])
def test_a_cut_off_file(tmp_path, suffix, kept):
    path = tmp_path / f"data{suffix}"
    SAVERS[suffix](path, VALUES)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="cut off"):
        read_series(path)


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("suffix", [".npy", ".npz"])
def test_no_pickle_is_run(tmp_path, suffix):
    SAVERS[suffix](tmp_path / f"data{suffix}", np.array([LeavesAMark(tmp_path / "mark")] * 2))
    with pytest.raises(InputError, match="pickles are never loaded"):
        read_series(tmp_path / f"data{suffix}")
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    ("label", "index", "options"),
    [
        ("trial", ["trial"], {}),
        ("trial", ["t", "trial"], {}),
        ("rat", ["rat"], {"trial_column": "rat"}),
        ("rat", ["t", "rat"], {"time_column": "t"}),
    ],
)
def test_index_levels_are_told_apart_by_name(label, index, options):
    frame = pd.DataFrame(np.concatenate(VALUES), columns=["x", "y", "z"])
    frame[label], frame["t"] = np.repeat(["a", "b"], 40), np.tile(np.arange(40) / 2, 2)
    series = read_series(frame.set_index(index), ReadSettings(**options))
    assert series.dt == 0.5
    np.testing.assert_array_equal(series.trials, VALUES)


def test_options_apply_to_a_series():
    series = Series((np.array([[1, 2], [3, -999]]),), ("x", "y"))
    found = read_series(series, ReadSettings(columns=("y",), missing=("-999",)))
    assert found.channels == ("y",)
    np.testing.assert_array_equal(found.trials, [[[2], [np.nan]]])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Series((np.ones(5),)), "must be .steps, channels."),
        (Series((np.ones((5, 2)),), ("x",)), "a name for each"),
        ({"x": np.ones(5)}, "not dict"),
    ],
)
def test_what_is_no_recording_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        read_series(data)
