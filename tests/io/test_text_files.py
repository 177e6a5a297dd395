import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from palrnn.io.read import read_series
from palrnn.settings.reading import MAX_TEXT_BYTES, ReadSettings
from palrnn.support.errors import InputError

VALUES = np.round(np.random.default_rng(0).normal(size=(30, 3)) * 10, 4)
NAN = np.nan


def table(separator=",", header="x,y,z", cell="{}", before=None):
    rows = [[cell.format(value) for value in row] for row in VALUES]
    if before is not None:
        rows = [[str(first), *row] for first, row in zip(before, rows, strict=True)]
    return "\n".join(map(separator.join, ([header.split(",")] if header else []) + rows)) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **settings):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_series(path, ReadSettings(**settings))

    return read


SPELLINGS = {
    "clean": table(),
    "tabs": table("\t"),
    "spaces": table("   "),
    "comma and space": table(", "),
    "semicolons with decimal commas": table(";").replace(".", ","),
    "spaces with decimal commas": table(" ").replace(".", ","),
    "quoted decimal commas": table(cell='"{}"').replace(".", ","),
    "quoted": table(cell='"{}"'),
    "BOM": table().encode("utf-8-sig"),
    "UTF-16": table("\t").encode("utf-16"),
    "Latin-1": ("Messung bei 20 °C, Müller\n" + table()).encode("latin-1"),
    "CRLF": table().replace("\n", "\r\n"),
    "titles": "Run 7 of 2024\nrate,100\n\n" + table(),
    "padded title": "My recording,,\n,,\n" + table() + ",,\n,,\n",
    "comments": "# made by hand\n% and more\n" + table().replace("\n", "\n# note\n", 4),
    "commented header": "# " + table(" "),
    "units": table().replace("\n", "\n(m),(m),(m/s)\n", 1),
    "remarks": table(header="remarks,x,y,z", before=["checked", ""] * 15),
    "units under an index": table(header="row,x,y,z", before=range(30)).replace(
        "\n", "\n,kg,mol,K\n", 1
    ),
    "empty rows": table().replace("\n", "\n\n"),
    "trailing separators": table().replace("\n", ",\n"),
    "footer": table() + "Source: our lab\n",
    "summary rows": table() + "mean,1,2\nst dev,3,4\n",
    "notes in the margin": table().replace("\n", ",\n")[:-1] + "1. by eye\n",
    "real minus signs": table().replace("-", "−"),
    "Fortran exponents": table(" ", cell="{:.8E}").replace("E", "D"),
    "pandas index": table(header=",x,y,z", before=range(30)),
    "a title above a commented header": "Rat 7\n# " + table(" "),
    "wide digits": table().replace("1.2573", "１．２５７３"),
    "inline comments": table().replace("\n", " # checked\n").replace(" # checked", "", 1),
    "single quotes": table(cell="'{}'"),
    "R row names": table(" ", before=range(1, 31)),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_clean_series(read, content):
    series = read(content)
    assert series.channels == ("x", "y", "z")
    np.testing.assert_array_equal(series.trials, [VALUES])


@pytest.mark.parametrize(
    "content",
    [
        table(header=""),
        table(" ", header=""),
        table(";", header="").replace(".", ","),
        "A title\n" + table(header=""),
        "A title,,\n,,\n" + table(header=""),
        pd.DataFrame(VALUES).to_csv(),
        pd.DataFrame(VALUES).to_csv(index=False),
    ],
)
def test_without_names(read, content):
    series = read(content)
    assert series.channels == ()
    np.testing.assert_array_equal(series.trials, [VALUES])


def test_utf_8_with_one_greek_letter_is_not_taken_for_latin_1(read):
    rows = "".join(f"{np.sin(n):.3f},{np.cos(n):.2f}\n" for n in range(30))
    assert read(f"Δx,y\n{rows}").channels == ("Δx", "y")


def test_latin_1_names_keep_their_letters(read):
    assert read(table(header="T °C,µV,Höhe").encode("latin-1")).channels == ("T °C", "µV", "Höhe")


@given(
    arrays(float, (12, 2), elements=st.floats(-1e12, 1e12), unique=True),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", ".")]),
)
def test_what_pandas_writes_comes_back_exactly(tmp_path_factory, values, marks):
    path = tmp_path_factory.mktemp("written") / "data.csv"
    pd.DataFrame(values, columns=["a", "b"]).to_csv(path, sep=marks[0], decimal=marks[1])
    np.testing.assert_array_equal(read_series(path).trials, [values])


DAYS = pd.date_range("2024-01-01", periods=30)
SECONDS = pd.date_range("2024-01-01 23:59:50", periods=30, freq="2s")


@pytest.mark.parametrize(
    ("header", "times", "dt"),
    [
        ("t,x,y,z", np.arange(30) / 100, 0.01),
        ("Time (s),x,y,z", np.arange(30) / 4, 0.25),
        ("", np.arange(30) / 100, 0.01),
        ("index,x,y,z", range(30), 1),
        ("when,x,y,z", DAYS.strftime("%Y-%m-%d"), 1),
        ("date,x,y,z", DAYS.strftime("%d/%m/%Y"), 1),
        ("date,x,y,z", DAYS.strftime("%m/%d/%Y"), 1),
        ("date,x,y,z", DAYS.strftime("%d.%m.%Y"), 1),
        ("date,x,y,z", DAYS.strftime("%d-%b-%Y"), 1),
        ("date,x,y,z", pd.date_range("2020", periods=30, freq="MS").strftime("%d/%m/%Y"), 30.4),
        ("stamp,x,y,z", SECONDS.strftime("%Y-%m-%dT%H:%M:%SZ"), 2),
        ("clock,x,y,z", SECONDS.strftime("%H:%M:%S"), 2),
        ("date,time,x,y,z", SECONDS.strftime("%Y-%m-%d,%H:%M:%S"), 2),
        ("year,month,day,x,y,z", DAYS.strftime("%Y,%m,%d"), 1),
    ],
)
def test_a_time_column_gives_dt_and_is_no_channel(read, caplog, header, times, dt):
    series = read(table(header=header, before=times))
    np.testing.assert_array_equal(series.trials, [VALUES])
    assert series.dt == pytest.approx(dt, rel=1e-3)
    assert "uneven" not in caplog.text


def test_a_temperature_named_t_stays_a_channel(read):
    assert read(table(header="T,y,z")).channels == ("T", "y", "z")


def test_skipped_steps_are_reported_and_become_missing(read, caplog):
    series = read(table(header="t,x,y,z", before=[*range(10), *range(13, 33)]))
    np.testing.assert_array_equal(series.trials[0], np.insert(VALUES, [10] * 3, NAN, axis=0))
    assert "uneven" in caplog.text and "row 12" in caplog.text


def test_a_long_gap_starts_a_new_trial(read):
    series = read(table(header="t,x,y,z", before=[*range(10), *range(10**9, 10**9 + 20)]))
    assert [len(trial) for trial in series.trials] == [10, 20]


def test_irregular_times_are_reported_and_the_rows_kept(read, caplog):
    times = np.cumsum(np.random.default_rng(1).uniform(0.2, 2, 30))
    np.testing.assert_array_equal(read(table(header="time,x,y,z", before=times)).trials, [VALUES])
    assert "uneven" in caplog.text


def test_newest_first_is_reversed(read):
    series = read(table(header="date,x,y,z", before=DAYS[::-1]))
    np.testing.assert_array_equal(series.trials, [VALUES[::-1]])


@pytest.mark.parametrize(
    ("header", "before"),
    [
        ("trial,x,y,z", ["b"] * 10 + ["a"] * 20),
        ("trial,x,y,z", ["1"] + [""] * 9 + ["2"] + [""] * 19),
        ("run,t,x,y,z", [f"{n >= 10:d},{n - 10 * (n >= 10)}" for n in range(30)]),
        ("time,x,y,z", [*range(10), *range(20)]),
    ],
)
def test_trials(read, header, before):
    first, second = read(table(header=header, before=before)).trials
    np.testing.assert_array_equal(first, VALUES[:10])
    np.testing.assert_array_equal(second, VALUES[10:])


def test_missing_values(read):
    series = read("x,y\n,\nNA,NaN\n1.5,\n-999,2.5\n,\n3,gone\n", missing=("-999", "gone"))
    expected = [[NAN, NAN], [NAN, NAN], [1.5, NAN], [NAN, 2.5], [NAN, NAN], [3, NAN]]
    np.testing.assert_array_equal(series.trials, [expected])


@pytest.mark.parametrize(
    ("content", "settings", "expected"),
    [
        ("x\n1,5\n-0,25\n3,05\n", {}, [[1.5], [-0.25], [3.05]]),
        ("a,b\n1,5\n7,25\n", {}, [[1, 5], [7, 25]]),
        ("x;y\n1,5;-9,9\n2;3,1\n", {"missing": ("-9,9",)}, [[1.5, NAN], [2, 3.1]]),
        ("1,5\n7,25\n", {"decimal": ","}, [[1.5], [7.25]]),
        ('x\n"1,234.5"\n999.5\n', {}, [[1234.5], [999.5]]),
        ("x;y\n1.234,5;2\n999,5;1\n", {}, [[1234.5, 2], [999.5, 1]]),
        ("x\ty\n1,234\t5\n2,345\t1\n", {"decimal": "."}, [[1234, 5], [2345, 1]]),
        ("a,1,5,2\nb,4,3,9\n", {"transpose": True}, [[1, 4], [5, 3], [2, 9]]),
        ("x,note,y\n1,ok,2\n3,bad,4\n", {"columns": ("y", "1")}, [[2, 1], [4, 3]]),
        ("450,532\n1.5,2\n3,4\n", {"header": True}, [[1.5, 2], [3, 4]]),
    ],
)
def test_small_files(read, content, settings, expected):
    np.testing.assert_array_equal(read(content, **settings).trials, [expected])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n\n3,oops\n5,6\n", r"data.csv, row 4, column 'y': 'oops'"),
        ("x,y\n1,oops\n3,4\n5,6\n7,1\n", r"row 2, column 'y': 'oops'"),
        ("1.5,oops\n3,4\n5,6\n7,1\n", r"row 1, column 2: 'oops'"),
        ("x,y\n1,2\n3,4\n5,6\noops,7\n", r"row 5, column 'x': 'oops'"),
        ("x,y\n1,2\n3,-inf\n", r"data.csv, row 3, column 'y'.*infinite"),
        ("x,y\n1,2\n3,1e999\n", r"row 3, column 'y'.*infinite"),
        ("x,y,z\n1,2,3\n4,5,6\n7,8", r"row 4: 2 cells.*cut off"),
        ("x\ty\n1,234\t5\n2,345\t1\n", r"row 2.*'1,234'.*--decimal"),
        ("time,x\n0,1\n2,5\n1,3\n3,1\n", r"row 4: time goes backwards"),
        ("\n".join([",".join(["1.5"] * 500)] * 3), r"transposed.*--transpose"),
        ("", "no numbers"),
        ("x,y\n", "no numbers"),
        (bytes(range(256)), "not text"),
    ],
)
def test_bad_files_are_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_text_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(MAX_TEXT_BYTES + 1)
    with pytest.raises(InputError, match="limit for text is 512 MiB"):
        read_series(tmp_path / "huge.csv")


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zip"])
def test_packed_text(tmp_path, suffix):
    path = tmp_path / f"data.csv{suffix}"
    pd.DataFrame(VALUES, columns=list("xyz")).to_csv(path, sep=";", decimal=",", index=False)
    assert read_series(path).channels == ("x", "y", "z")
    np.testing.assert_array_equal(read_series(path).trials, [VALUES])
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cut off"):
        read_series(path)


def test_packed_files_that_are_too_large_or_no_single_text(tmp_path, monkeypatch):
    monkeypatch.setattr("palrnn.io.text.MAX_TEXT_BYTES", 2**20)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1\n" * 2**20))
    (tmp_path / "a.npy.gz").touch()
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", table())
        archive.writestr("b.csv", table())
    causes = {"a.csv.gz": "limit for text", "a.npy.gz": "Unpack it", "a.zip": "'a.csv', 'b.csv'"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_series(tmp_path / name)


def test_a_first_row_without_a_number_is_no_header(read):
    series = read("subject,x\n" + "a,NA\n" + "a,1.5\na,0.5\n" * 5)
    assert (series.channels, series.steps) == (("x",), 11)


def test_one_column_with_trailing_separators_keeps_its_name(read):
    assert read("x,\n1.5,\n0.5,\n2.5,\n").channels == ("x",)


def test_a_column_with_one_value_is_no_channel(read, caplog):
    series = read(table(header="Ts,x,y,z", before=[4] + [""] * 29))
    assert series.channels == ("x", "y", "z") and "'Ts' has only one value" in caplog.text


def test_trial_labels_stay_as_they_are_written(read):
    labels = np.repeat(["1.1", "1.10", "007"], 10)
    assert read(table(header="trial,x,y,z", before=labels)).trial_labels == ("1.1", "1.10", "007")


def test_the_weekly_co2_record(tmp_path):
    from statsmodels.datasets import co2

    frame = co2.load_pandas().data
    frame.to_csv(tmp_path / "gaps.csv")
    frame.dropna().to_csv(tmp_path / "skips.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
    for source in (frame, frame["co2"].dropna(), tmp_path / "gaps.csv", tmp_path / "skips.csv"):
        series = read_series(source)
        assert (series.channels, series.dt) == (("co2",), 7)
        assert np.isnan(series.trials[0]).sum() == 59
        np.testing.assert_array_equal(series.trials, [frame.to_numpy()])


@pytest.mark.parametrize("separator", ",;|")
def test_a_row_that_starts_with_a_date_and_time_is_not_one_date(read, separator):
    before = [f"{time}{separator}first" for time in SECONDS]
    series = read(table(separator, header="date,trial,x,y,z", before=before))
    assert series.dt == 2
    np.testing.assert_array_equal(series.trials, [VALUES])


@pytest.mark.parametrize(
    ("times", "dt"),
    [
        (pd.date_range("2023-12-20", periods=30).strftime("%Y%m%d"), 1),
        (pd.date_range("2023-12-31", periods=30, freq="h").strftime("%Y%m%d%H%M"), 3600),
        (pd.timedelta_range(0, periods=30, freq="100ms"), 0.1),
        (range(20240120, 20240150), 1),
    ],
    ids=["days", "hours", "durations", "a count"],
)
def test_compact_dates_and_durations(read, times, dt):
    series = read(table(header="time,x,y,z", before=times))
    assert series.dt == dt
    np.testing.assert_array_equal(series.trials, [VALUES])
