"""Files whose header, axes, clock or size could lead a reader astray."""

import datetime
import struct
import zipfile
import zlib

import edfio
import h5py
import hdf5storage
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from openpyxl import Workbook
from pynwb import NWBHDF5IO, NWBFile, TimeSeries
from scipy.io import savemat

from palrnn import InputError, read


def waves(rows, channels=2):
    return 0.9 * np.sin(0.03 * np.outer(np.arange(rows), 1 + np.arange(channels)) + 1)


X = waves(200)
EPOCHS = waves(3000, 4).reshape(10, 300, 4)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_hdf5(path, variables):
    with h5py.File(path, "w") as file:
        file.update(variables)


CONTAINERS = {
    "a.npz": lambda path, variables: np.savez(path, **variables),
    "a.h5": save_hdf5,
    "a.mat": savemat,
    "b.mat": lambda path, variables: hdf5storage.savemat(
        path, variables, store_python_metadata=False, truncate_existing=True
    ),
}


def edited_edf(folder, *changes):
    options = {"physical_dimension": "uV", "physical_range": (-62.5, 62.5)}
    signals = [edfio.EdfSignal(40 * x, 100, label=f"C{n}", **options) for n, x in enumerate(X.T)]
    edfio.Edf(signals, data_record_duration=0.5).write(path := folder / "a.edf")
    header, data = path.read_bytes()[:768], path.read_bytes()[768:]
    for old, new in changes:
        assert old in header
        header = header.replace(old, new)
    path.write_bytes(header + data)
    return path


@pytest.mark.parametrize("changes", [[(b"62.5", b"62,5"), (b"0.5 ", b"0,5 ")], [(b" ", b"\0")]])
def test_edf_with_decimal_commas_or_padded_with_nul(tmp_path, changes):
    series = read(edited_edf(tmp_path, *changes), columns=["C0", "C1"])
    assert (series.channels, series.units, series.dt) == (("C0", "C1"), ("uV", "uV"), 0.01)
    np.testing.assert_allclose(series.trials, [40 * X], atol=0.002)


@pytest.mark.parametrize(
    "change", [(b"-62.5", b"62.5 "), (b"-32768", b"32767 "), (b"62.5", b"n/a ")]
)
def test_edf_without_a_scale_is_refused(tmp_path, change):
    with pytest.raises(InputError, match="'C0' are equal or no numbers"):
        read(edited_edf(tmp_path, change))


@pytest.mark.parametrize("path", CONTAINERS)
def test_stated_sizes_and_rate_give_the_axes_and_the_clocks_unit(path):
    stated = {"srate": 250.0, "times": 4.0 * np.arange(300) - 200, "nbchan": 4.0}
    CONTAINERS[path](path, {"data": EPOCHS.T, **stated})
    series = read(path)
    np.testing.assert_array_equal(series.trials, EPOCHS)
    assert (series.dt, series.time_unit, series.times[0][0]) == (0.004, "s", -0.2)


@pytest.mark.parametrize("path", CONTAINERS)
def test_a_clock_shows_the_axis_of_time(path):
    CONTAINERS[path](path, {"data": waves(50, 30).T, "t": np.arange(50) / 8})
    np.testing.assert_array_equal(read(path).trials, [waves(50, 30)])
    assert read(path).dt == 0.125


@pytest.mark.parametrize("clock", [{}, {"t": np.arange(300) / 8}])
def test_axes_in_an_unknown_order_are_asked_for(clock):
    np.savez("a.npz", data=EPOCHS.transpose(1, 0, 2), **clock)
    with pytest.raises(InputError, match=r"shape \(300, 10, 4\).*--axes"):
        read("a.npz")
    np.testing.assert_array_equal(read("a.npz", axes="steps, trials, channels").trials, EPOCHS)
    with pytest.raises(InputError, match="--axes names 2"):
        read("a.npz", axes="steps,trials")
    assert len(read(X.T, axes="trials,steps").trials) == 2


def test_many_short_trials_are_taken_as_they_are():
    phases = np.random.default_rng(0).uniform(0, 7, (300, 1, 3))
    trials = np.sin(phases + np.arange(25)[:, None] / 3)
    np.testing.assert_array_equal(read(trials).trials, trials)


def test_a_clock_that_contradicts_the_stated_step_is_reported(tmp_path, caplog):
    np.savez("a.npz", data=X, t=np.arange(200) / 20, dt=0.01)
    pd.DataFrame({"time (s)": np.arange(200) / 20, "x": X[:, 0]}).to_csv("a.csv", index=False)
    (tmp_path / "a.csv").write_text("Sample rate: 100 Hz\n" + (tmp_path / "a.csv").read_text())
    for path in ("a.npz", "a.csv"):
        caplog.clear()
        assert read(path).dt == 0.05 and "states a step of 0.01" in caplog.text
        assert read(path, time_column="none").dt == 0.01


@pytest.mark.parametrize("timing", [{"rate": 30.0}, {"timestamps": np.arange(900) / 30}])
@pytest.mark.filterwarnings("ignore")
def test_nwb_with_time_along_the_columns(timing):
    values = waves(2700, 40)[::3]
    file = NWBFile("a test", "1", datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC))
    file.add_acquisition(TimeSeries(name="F", data=values, unit="au", **timing))
    with NWBHDF5IO("a.nwb", "w") as stream:
        stream.write(file)
    with h5py.File("a.nwb", "r+") as stored:
        attributes = dict(stored.pop("acquisition/F/data").attrs)
        stored.create_dataset("acquisition/F/data", data=values.T).attrs.update(attributes)
    if "rate" in timing:
        with pytest.raises(InputError, match=r"looks transposed.*--transpose"):
            read("a.nwb")
    series = read("a.nwb", transpose=True if "rate" in timing else None)
    np.testing.assert_array_equal(series.trials, [values])
    assert series.channels[-1] == "F 40" and series.dt == pytest.approx(1 / 30)


def test_a_thinned_frame_has_a_longer_step():
    frame = pd.DataFrame(X, columns=["x", "y"])
    frame.attrs["fs"] = 100
    frame.iloc[::5].to_parquet("a.parquet")
    frame.iloc[::5].to_parquet("b.parquet", index=True)
    frame.attrs["fs"] = np.int64(100)
    assert read(frame).dt == 0.01
    for source in ("a.parquet", "b.parquet", frame.iloc[::5], frame[frame.index % 5 == 0]):
        assert read(source).dt == 0.05
        np.testing.assert_array_equal(read(source).trials, [X[::5]])


@pytest.mark.parametrize("path", CONTAINERS)
def test_numbered_trials_and_channels_come_in_natural_order(path):
    CONTAINERS[path](path, dict(sorted((f"trial{n}", waves(100 + n)) for n in range(1, 13))))
    assert [len(trial) for trial in read(path).trials] == list(range(101, 113))
    assert read(path).trial_labels[:3] == ("trial1", "trial2", "trial3")
    CONTAINERS[path](path, dict(sorted((f"ch{n}", X[:, 0] * n) for n in range(1, 13))))
    assert read(path).channels[:3] == ("ch1", "ch2", "ch3")


@pytest.mark.parametrize("path", ["a.mat", "b.mat"])
def test_cells_come_in_matlabs_order_and_a_column_of_clocks_is_no_data(path):
    grid, timed = np.empty((2, 3), object), np.empty((3, 2), object)
    for n in range(6):
        grid[n % 2, n // 2] = waves(100 + n)
    for n in range(3):
        timed[n, 0], timed[n, 1] = np.arange(50.0 + n) / 4, waves(50 + n).T
    CONTAINERS[path](path, {"grid": grid, "timed": timed})
    assert [len(trial) for trial in read(path, key="grid").trials] == list(range(100, 106))
    series = read(path, key="timed")
    assert ([trial.shape for trial in series.trials], series.dt) == (
        [(50, 2), (51, 2), (52, 2)],
        0.25,
    )


SOUNDS = [("a.wav", "WAV"), ("a.wav", "WAVEX"), ("a.wav", "RF64"), ("a.aiff", "AIFF")]


@pytest.mark.parametrize(("name", "kind"), [*SOUNDS, ("a.flac", "FLAC")])
def test_sound_that_is_cut_off(tmp_path, name, kind):
    soundfile.write(path := tmp_path / name, waves(20_000), 8000, format=kind)
    assert read(path).steps == 20_000
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut off"):
        read(path)


@pytest.mark.parametrize(("name", "kind"), SOUNDS)
@pytest.mark.parametrize("counted", [0, 500])
def test_sound_that_was_never_closed(tmp_path, name, kind, counted):
    soundfile.write(path := tmp_path / name, waves(2000), 8000, format=kind)
    whole = path.read_bytes()
    soundfile.write(path, waves(counted), 8000, format=kind)
    path.write_bytes(path.read_bytes() + whole[path.stat().st_size :])
    with pytest.raises(InputError, match=f"never closed: its header counts {counted} samples"):
        read(path)


@pytest.mark.parametrize(
    "tail", [b"LIST\x40\0\0\0" + b"x" * 64, b"ID3\4" + b"\xff" * 99, bytes(999)]
)
def test_what_may_follow_the_sound(tmp_path, tail):
    soundfile.write(path := tmp_path / "a.wav", X, 8000)
    path.write_bytes(path.read_bytes() + tail)
    assert read(path).steps == 200


def test_floats_beyond_one_are_not_called_full_scale():
    soundfile.write("a.wav", 335 * X, 8000, "DOUBLE")
    assert read("a.wav").units == ()
    np.testing.assert_array_equal(read("a.wav").trials, [335 * X])


def test_a_parquet_folder_is_one_table(tmp_path):
    frame = pd.DataFrame(waves(240), columns=["x", "y"])
    (tmp_path / "a.parquet").mkdir()
    (tmp_path / "a.parquet/_SUCCESS").touch()
    for n in range(12):
        frame[20 * n : 20 * n + 20].to_parquet(f"a.parquet/part-{n}.parquet", index=False)
    np.testing.assert_array_equal(read("a.parquet").trials, [waves(240)])
    frame.assign(trial=np.arange(240) // 20).to_parquet("b.parquet", partition_cols=["trial"])
    np.testing.assert_array_equal(read("b.parquet").trials, waves(240).reshape(12, 20, 2))


def sheet_of(times):
    book = Workbook()
    book.active.append(["time", "x", "y"])
    for time, row in zip(times, X.tolist(), strict=True):
        book.active.append([time, *row])
    return book


def test_hours_in_a_sheet_go_on_past_midnight():
    book = sheet_of(np.arange(200) / 48)
    for (cell,) in book.active["A2:A201"]:
        cell.number_format = "h:mm"
    book.save("a.xlsx")
    np.testing.assert_array_equal(read("a.xlsx").times, [1800 * np.arange(200)])


def test_links_in_hdf5():
    save_hdf5("other.h5", {"x": X})
    links = {"latest": h5py.SoftLink("/raw"), "raw/up": h5py.SoftLink("/")}
    save_hdf5("a.h5", {"raw/x": X, "raw/gone": h5py.SoftLink("/none"), **links})
    save_hdf5("b.h5", {"x": h5py.ExternalLink("other.h5", "/x")})
    for path, key in (("a.h5", None), ("a.h5", "latest/x"), ("a.h5", "latest"), ("b.h5", None)):
        np.testing.assert_array_equal(read(path, key=key).trials, [X])


def test_a_stray_cell_in_a_sheet(caplog):
    book = sheet_of(np.arange(200) / 8)
    book.active["Z5000"] = "x"
    book.save("a.xlsx")
    series = read("a.xlsx")
    assert (series.channels, series.steps, "row 5000" in caplog.text) == (("x", "y"), 200, True)
    for corner in ("Z1048576", "XFD1048576"):
        book.active[corner] = 1
        book.save("a.xlsx")
        with pytest.raises(InputError, match=f"as far as {corner}. Clear the stray cells"):
            read("a.xlsx")


def test_a_workbook_of_one_long_repeated_text():
    sheet_of(range(200)).save("a.xlsx")
    cells = "".join(f'<row r="{n}"><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 20_000))
    with zipfile.ZipFile("a.xlsx") as old, zipfile.ZipFile("b.xlsx", "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        members["xl/sharedStrings.xml"] = f"<sst><si><t>{'x' * 32_000}</t></si></sst>"
        members["xl/worksheets/sheet1.xml"] = (
            f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
        )
        for name, content in members.items():
            new.writestr(name, content)
    with pytest.raises(InputError, match="unpacks to"):
        read("b.xlsx")


def test_a_parquet_file_of_one_long_repeated_text():
    text = pa.DictionaryArray.from_arrays(np.zeros(50_000, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"x": np.zeros(50_000), "note": text}), "a.parquet")
    pq.write_table(pq.read_table("a.parquet"), "b.parquet", store_schema=False)
    for path in ("a.parquet", "b.parquet"):
        with pytest.raises(InputError, match="unpacks to over 512 MiB of text"):
            read(path)


def test_arrays_are_measured_before_they_are_unpacked(tmp_path):
    with zipfile.ZipFile("a.npz", "w") as archive:
        with archive.open("huge.npy", "w") as member:
            header = {"descr": "|i1", "fortran_order": False, "shape": (10**8, 3)}
            np.lib.format.write_array_header_1_0(member, header)
        with archive.open("small.npy", "w") as member:
            np.save(member, X)
    assert read("a.npz", key="small").steps == 200
    with h5py.File("a.h5", "w") as file:
        file["huge"] = X
        file.create_dataset("names", (2,), "S1000000000", chunks=(1,))
    packed = zlib.compress(struct.pack("<II", 14, 2 * 10**9) + bytes(1000))
    savemat("a.mat", {"x": X})
    with open("a.mat", "ab") as stream:
        stream.write(struct.pack("<II", 15, len(packed)) + packed)
    for path in ("a.npz", "a.h5", "a.mat"):
        with pytest.raises(InputError, match="the limit is"):
            read(path, key="huge")
