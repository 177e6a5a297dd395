"""Files that each format's own library wrote."""

import datetime
import struct
import sys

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
from pynwb.ecephys import ElectricalSeries
from scipy.io import savemat

from palrnn import InputError, read

X = np.random.default_rng(0).uniform(-0.9, 0.9, size=(200, 2))
T = np.arange(200) / 100


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def facts(series):
    return series.channels, series.units, series.dt, series.time_unit


def workbook(path, **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(path)


def excel(path):
    top = [[], [None, "Rat 7, day 2"], [], [None, "time", "a", "b"], [None, "s", "mV", "mV"]]
    rows = [[None, *row] for row in np.c_[T, X].tolist()]
    workbook(path, notes=[["weight", 310]], data=[*top, *rows, [], [None, "End of file"]])


def parquet(path):
    fields = [pa.field(name, pa.float64(), metadata={"unit": "mV"}) for name in "ab"]
    pq.write_table(pa.table(list(X.T), schema=pa.schema(fields, {"sampling_rate": "100"})), path)


def pandas_parquet(path):
    frame = pd.DataFrame(X, pd.date_range("2024", periods=200, freq="10ms", tz="UTC"), ["a", "b"])
    frame.attrs["units"] = {"a": "mV", "b": "mV"}
    frame.to_parquet(path)


def hdf5(path):
    with h5py.File(path, "w") as file:
        file["rat/lfp"], file["rat/weight"] = X, 310
        file["rat/lfp"].attrs.update(channel_names=["a", "b"], units=np.bytes_("mV"))
        file["rat"].attrs["rate"] = 100


def hdf5_vectors(path):
    with h5py.File(path, "w") as file:
        for name, values, unit in (("a", X[:, 0], "mV"), ("b", X[:, 1], "mV"), ("time", T, "s")):
            file.create_dataset(f"rat/{name}", data=values).attrs["units"] = unit


STRUCT = {"data": X, "labels": np.array(["a", "b"], object), "units": "mV", "Fs": 100.0}


def matlab(path):
    savemat(path, {"rat": STRUCT})


def matlab_7_3(path):
    hdf5storage.savemat(path, {"rat": STRUCT, "none": np.empty(0)}, store_python_metadata=False)


def edf(path, *more):
    file, signal = (edfio.Bdf, edfio.BdfSignal) if "bdf" in path else (edfio.Edf, edfio.EdfSignal)
    pairs = zip(X.T, "ab", strict=True)
    signals = [signal(x, 100, label=name, physical_dimension="mV") for x, name in pairs]
    file([*signals, *more], annotations=[edfio.EdfAnnotation(0.5, None, "eyes open")]).write(path)


def nwb(path, *more, **timing):
    file = NWBFile("a test", "1", datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC))
    group = file.create_electrode_group("shank", "", "CA1", file.create_device("probe"))
    file.add_electrode_column("label", "its name")
    for label in "cba":
        file.add_electrode(group=group, location="CA1", label=label)
    electrodes = file.create_electrode_table_region([2, 1], "two")
    gains = [1.0, 0.5]
    counts = np.rint((X - 0.01) / 1e-4 / gains).astype(np.int16)
    scale = {"conversion": 1e-4, "offset": 0.01, "channel_conversion": gains}
    timing = timing or {"rate": 100.0}
    file.add_acquisition(
        ElectricalSeries(name="lfp", data=counts, electrodes=electrodes, **scale, **timing)
    )
    file.add_stimulus(TimeSeries(name="light", data=T, unit="mW", **timing))
    for series in more:
        file.add_acquisition(series)
    with NWBHDF5IO(path, "w") as stream:
        stream.write(file)


def wav(path, subtype="PCM_16"):
    soundfile.write(path, X, 100, subtype)


NAMED = (("a", "b"), ("mV", "mV"), 0.01, "s")
FORMATS = [
    ("a.xlsx", excel, NAMED, 1e-15),
    ("a.parquet", parquet, NAMED, 0),
    ("a.parquet", pandas_parquet, NAMED, 0),
    ("a.h5", hdf5, NAMED, 0),
    ("a.h5", hdf5_vectors, NAMED, 0),
    ("a.mat", matlab, NAMED, 0),
    ("a.mat", matlab_7_3, NAMED, 0),
    ("a.edf", edf, NAMED, 2**-15),
    ("a.bdf", edf, NAMED, 2**-23),
    ("a.nwb", nwb, (("a", "b"), ("volts", "volts"), 0.01, "s"), 1e-4),
    ("a.wav", wav, ((), ("full scale", "full scale"), 0.01, "s"), 2**-15),
]


@pytest.mark.parametrize(("path", "write", "expected", "resolution"), FORMATS)
def test_values_names_units_and_rate_come_back(tmp_path, path, write, expected, resolution):
    write(path)
    series = read([path, path])
    assert facts(series) == expected
    np.testing.assert_allclose(series.trials, [X, X], rtol=0, atol=resolution)
    second = expected[0][1] if expected[0] else 2
    driven = read(path, inputs=second)
    assert (driven.units, driven.inputs.units) == (expected[1][:1], expected[1][1:])
    np.testing.assert_array_equal(driven.inputs.trials[0], series.trials[0][:, 1:])
    whole = (tmp_path / path).read_bytes()
    for kept in (0, 100, len(whole) * 3 // 4):
        (tmp_path / f"cut-{path}").write_bytes(whole[:kept])
        with pytest.raises(InputError, match=f"cut-{path} is cut off"):
            read(f"cut-{path}")


@pytest.mark.parametrize(
    ("path", "module", "extra"),
    [
        ("a.xlsx", "python_calamine", "excel"),
        ("a.parquet", "pyarrow.parquet", "parquet"),
        ("a.h5", "h5py", "hdf5"),
        ("a.mat", "h5py", "hdf5"),
        ("a.edf", "edfio", "edf"),
        ("a.nwb", "pynwb", "nwb"),
        ("a.wav", "soundfile", "wav"),
    ],
)
def test_a_missing_library_names_its_extra(tmp_path, monkeypatch, path, module, extra):
    (tmp_path / path).write_bytes(b"MATLAB 7.3".ljust(124) + b"\0\x02IM")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install 'palrnn\[{extra}\]'"):
        read(path)


def test_several_sheets_need_a_key_unless_they_are_numbered_trials():
    workbook("a.xlsx", rest=X.tolist(), task=X[:50].tolist())
    with pytest.raises(InputError, match=r"'rest', 'task'.*--key"):
        read("a.xlsx")
    assert read("a.xlsx", key="task").steps == read("a.xlsx", key=3).steps == 50
    workbook("b.xlsx", trial1=X.tolist(), trial2=X[:50].tolist())
    assert [len(trial) for trial in read("b.xlsx").trials] == [200, 50]


@pytest.mark.parametrize(
    ("times", "dt"),
    [
        (pd.date_range("2024-01-01 22:00", periods=30, freq="h").to_pydatetime(), 3600),
        (pd.date_range("2024", periods=30, freq="500ms").time, 0.5),
        (pd.timedelta_range(0, periods=30, freq="2h").to_pytimedelta(), 7200),
    ],
)
def test_a_sheets_dates_and_times(times, dt):
    workbook("a.xlsx", data=[["when", "x"], *zip(times, X[:, 0], strict=False)])
    assert facts(read("a.xlsx")) == (("x",), (), dt, "s")


def test_a_bad_cell_is_named_by_the_sheets_own_row():
    workbook("a.xlsx", data=[[], ["x", "y"], [1, 2], [3, "oops"], [5, 6], [1, 1]])
    with pytest.raises(InputError, match=r"a.xlsx \(data\), row 4, column 'y': 'oops'"):
        read("a.xlsx")


def test_datasets_are_chosen_by_path_and_unpacked():
    with h5py.File("a.h5", "w") as file:
        file["raw/packed"] = np.array([2, -1, 6], np.int16)
        file["raw/packed"].attrs.update(scale_factor=0.5, add_offset=10, _FillValue=-1)
        file["task/trial_1/x"], file["task/trial_2/x"] = X, X[:50]
        file.create_dataset("huge", (10**10, 3), "f4", chunks=True)
    with pytest.raises(InputError, match=r"several arrays.*--key"):
        read("a.h5")
    with pytest.raises(InputError, match="limit is 100,000,000"):
        read("a.h5", key="huge")
    np.testing.assert_array_equal(read("a.h5", key="/raw/packed").trials, [[[11], [np.nan], [13]]])
    assert [len(trial) for trial in read("a.h5", key="task").trials] == [200, 50]


def test_matlab_7_3_keeps_the_order_of_axes_and_cells():
    cells = np.empty(2, object)
    cells[:] = [X, X[:50]]
    variables = {"cells": cells, "stack": np.stack([X, -X, X]), "row": X[None, :, 0]}
    hdf5storage.savemat("a.mat", variables, store_python_metadata=False)
    assert [trial.shape for trial in read("a.mat", key="cells").trials] == [(200, 2), (50, 2)]
    np.testing.assert_array_equal(read("a.mat", key="stack").trials, variables["stack"])
    np.testing.assert_array_equal(read("a.mat", key="row").trials, [X[:, :1]])


def test_a_matlab_object_beside_the_array_is_passed_over():
    def element(kind, payload):
        return struct.pack("<II", kind, len(payload)) + payload + b"\0" * (-len(payload) % 8)

    # MATLAB stores a string, datetime or table as class 17, with a reference to the contents.
    reference = [(6, struct.pack("<II", 13, 0)), (5, struct.pack("<ii", 6, 1)), (1, b"")]
    reference.append((6, struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1)))
    savemat("a.mat", {"data": X})
    with open("a.mat", "ab") as stream:
        for name in (b"string", b"datetime"):
            opaque = [(6, struct.pack("<II", 17, 0)), (1, b"my" + name), (1, b"MCOS"), (1, name)]
            opaque.append((14, b"".join(element(*part) for part in reference)))
            stream.write(element(14, b"".join(element(*part) for part in opaque)))
    np.testing.assert_array_equal(read("a.mat").trials, [X])


def test_signals_at_another_rate_are_left_out_or_chosen(caplog):
    edf("a.edf", edfio.EdfSignal(X[:20, 0], 10, label="breath"))
    assert read("a.edf").channels == ("a", "b") and "breath at 10 Hz" in caplog.text
    assert read("a.edf", columns=3).dt == 0.1
    with pytest.raises(InputError, match=r"'a' is sampled at 100 Hz and 'breath' at 10 Hz"):
        read("a.edf", inputs="breath")


def test_a_pause_in_an_edf_file_is_a_gap(tmp_path):
    edf("a.edf")
    paused = (tmp_path / "a.edf").read_bytes().replace(b"EDF+C", b"EDF+D")
    (tmp_path / "a.edf").write_bytes(paused.replace(b"+1\x14\x14", b"+3\x14\x14"))
    expected = np.insert(X, [100] * 200, np.nan, axis=0)
    np.testing.assert_allclose(read("a.edf").trials, [expected], atol=1e-4)


def test_nwb_timestamps_other_series_and_a_stimulus():
    speed = TimeSeries(name="speed", data=X[:20, 0], unit="m/s", rate=10.0)
    nwb("a.nwb", speed, timestamps=T + 50 * (T >= 1))
    with pytest.raises(InputError, match=r"'acquisition/lfp', 'acquisition/speed'.*--key"):
        read("a.nwb")
    assert facts(read("a.nwb", key="speed")) == (("speed",), ("m/s",), 0.1, "s")
    series = read("a.nwb", key="acquisition/lfp", inputs="light")
    assert (series.dt, series.inputs.channels, series.inputs.units) == (0.01, ("light",), ("mW",))
    np.testing.assert_array_equal(series.inputs.trials, T.reshape(2, 100, 1))
    with pytest.raises(InputError, match="'speed' is not sampled at the times of 'lfp'"):
        read("a.nwb", inputs="speed")


@pytest.mark.parametrize(("subtype", "bits"), [("PCM_U8", 8), ("PCM_24", 24), ("FLOAT", 24)])
def test_sound_of_any_depth_is_on_one_scale(subtype, bits):
    wav("a.wav", subtype)
    np.testing.assert_allclose(read("a.wav").trials, [X], rtol=0, atol=2.0 ** (1 - bits))
