import gc
import gzip
import io
import os
import pickle
import tempfile
import threading
from pathlib import Path

import polars as pl
import pytest

from squarely.errors import DataError, DataTypeError, MissingFileError
from squarely.sources.base import Field
from squarely.sources.files import blocks, read

LONG = "x,y\n" + "".join(f"{i},1\n" for i in range(150_000))


@pytest.fixture
def stdin(monkeypatch):
    return lambda data: monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))


def test_patterns_folders_and_lists(save, load):
    save("x,y\n1,2\n", "d/a.csv")
    save(gzip.compress(b"Y;X;z\n4;3;0\n"), "d/deep/b.csv.gz")
    for other in ("d/README.txt", "d/_SUCCESS", "d/.a.csv", "d/~$a.xlsx"):
        save("junk", other)
    for paths in ("d", "d/**/*.csv*", [Path("d/a.csv"), "d/deep"]):
        table = load(paths)
        assert table == {"x": [1, 3], "y": [2, 4]}
    assert table.places == [f"line 2 of {Path(name)}" for name in ("d/a.csv", "d/deep/b.csv.gz")]
    assert "README.txt" in load("d").notes
    assert read("d").paths == (Path("d/a.csv").absolute(), Path("d/deep/b.csv.gz").absolute())


def test_existing_name_is_no_pattern(save, load):
    save("x\n1\n", "d1.csv")
    assert load(save("x\n2\n", "d[1].csv")) == {"x": [2]}


@pytest.mark.parametrize("paths", ["no.csv", "no*.csv", [], ".", "", "s3://bucket/a.csv"])
def test_missing_files(save, paths):
    with pytest.raises(MissingFileError):
        read(paths)


def test_wrong_type():
    with pytest.raises(DataTypeError, match="int"):
        read([3])


def test_unreadable_file(save, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    name = save("x\n1\n")
    monkeypatch.setattr(io, "FileIO", refuse)  # the root user can read any real file
    with pytest.raises(DataError, match=r"Cannot read a.csv: Permission denied"):
        read(name)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("x,h\n1,a\n", "b.csv has no column 'g'"),
        ("x,g\nhigh,a\nlow,b\n", "'high' at line 2 of b.csv"),
        ("x,g\n1,5\n2,6\n", "numbers in b.csv but text in a.csv"),
    ],
)
def test_files_that_disagree(save, load, second, message):
    with pytest.raises(DataError, match=message):
        load([save("x,g\n1,a\n"), save(second, "b.csv")])


def test_files_help_each_other(save, load):
    texts = ["t,g\n", "t,g\n03/04/2024,\n", "t,g\n13/04/2024,a\n"]
    table = load([save(text, f"{number}.csv") for number, text in enumerate(texts)])
    assert table == {"t": ["2024-04-03", "2024-04-13"], "g": [None, "a"]}


def test_levels_agree_across_formats(save, load):
    pl.DataFrame({"g": [1, 2], "ok": [True, False]}).write_parquet(save("", "a.parquet"))
    paths = ["a.parquet", save("g,ok\n2.0,TRUE\n"), save('{"g": 1, "ok": false}\n', "a.jsonl")]
    table = load(paths, ("g", "label"), "ok")
    assert table == {"g": [1, 2, 2, 1], "ok": [True, False, True, False]}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_stdin_can_be_read_twice(stdin, drain, pack, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    stdin(pack(LONG.encode()))
    source = read("-")
    first = drain(source)
    assert first["x"] == drain(source)["x"] == list(range(150_000))
    assert first.places[0] == "line 2 of standard input"
    assert os.name == "nt" or not list(tmp_path.iterdir())


def test_one_pass_keeps_no_copy(stdin, drain):
    stdin(LONG.encode())
    source = read("-")
    source.expect_one_pass()
    assert drain(source)["x"] == list(range(150_000))
    with pytest.raises(DataError, match="one pass"):
        drain(source)


def test_parquet_on_stdin(stdin, drain):
    data = io.BytesIO()
    pl.DataFrame({"x": [1.5, 2.5]}).write_parquet(data)
    stdin(data.getvalue())
    source = read("-")
    assert drain(source) == drain(source) == {"x": [1.5, 2.5]}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_named_pipe(tmp_path, drain):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_text, args=(LONG,), daemon=True).start()
    source = read(pipe)
    assert drain(source)["x"] == drain(source)["x"] == list(range(150_000))


def test_a_source_of_files_pickles_small(save, drain):
    data = pickle.dumps(read(save(LONG)))
    assert len(data) < 2000
    assert drain(pickle.loads(data))["x"] == list(range(150_000))


def _cut(path):
    os.truncate(path, LONG.index("\n", len(LONG) // 2) + 1)


def _replace(path):
    status = path.stat()
    other = path.with_name("other")
    other.write_bytes(path.read_bytes().replace(b",1", b",2"))
    os.utime(other, ns=(status.st_atime_ns, status.st_mtime_ns))
    other.replace(path)


def _edit(path):
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b",1", b",2"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns + 10**10))


@pytest.mark.skipif(os.name == "nt", reason="an open file cannot be replaced")
@pytest.mark.parametrize("change", [_cut, _replace, _edit])
@pytest.mark.parametrize("during", [True, False])
def test_file_that_changes(save, monkeypatch, change, during):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 16)
    path = Path(save(LONG))
    source, fields = read(path), (Field("y", "number"),)
    chunks = source.chunks(fields)
    next(chunks)
    if not during:
        list(chunks)
        chunks = source.chunks(fields)
    change(path)
    with pytest.raises(DataError, match=r"a.csv has changed"):
        list(chunks)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_stream_on_a_full_disk(stdin, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: Path("/dev/full").open("r+b"))  # noqa: SIM115
    stdin(b"x,y\n1,2\n")
    with pytest.raises(DataError, match=r"temporary copy.*No space.*TMPDIR"):
        read("-")
    gc.collect()


def test_late_keys_in_a_stream(stdin, load):
    stdin(b'{"x": 1}\n' * 40_000 + b'{"z": 2}')
    assert load("-")["z"][-2:] == [None, 2]


@pytest.mark.parametrize("change", [_cut, _edit])
def test_redirected_file_that_changes(save, monkeypatch, drain, change):
    path = Path(save(LONG))
    with path.open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        source = read("-")
        change(path)
        with pytest.raises(DataError, match="standard input has changed"):
            drain(source)


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        ("2,2.5,2024-03-05,b\n", [2, 2.5, "2024-03-05", "b"]),
        ("m,kg,,\n2,2.5,2024-03-05,b\n", [2, 2.5, "2024-03-05", "b"]),
        ('2.5,"2,5",13/03/2024,北\n', [2.5, 2.5, "2024-03-13", "北"]),
        ("2,12%,2024-03-05,\n", [2, 0.12, "2024-03-05", None]),
    ],
)
def test_files_with_one_header_and_their_own_ways(save, load, rows, last):
    head = "n,x,t,g\n"
    table = load([save(head + "1,0.5,2024-03-04,a\n"), save(head + rows, "b.csv")])
    assert [column[1:] for column in table.values()] == [[value] for value in last]


MIXES = [
    ("300万", "400"),
    ("30%", "40"),
    ("30 kg", "40 lb"),
    ("30 kg", "40"),
    ("30 kg", "$40"),
    ("$30", "€40"),
]


@pytest.mark.parametrize("pair", MIXES + [pair[::-1] for pair in MIXES])
def test_scales_and_units_agree_in_all_files_and_blocks(save, load, small_blocks, pair):
    first, second = (f"{cell},1\n" * 400 for cell in pair)
    with pytest.raises(DataError, match=r"(?=.*a\.csv)(?=.*b\.csv).*(ambiguous|one unit)"):
        load([save("x,y\n" + first), save("x,y\n" + second, "b.csv")])
    with pytest.raises(DataError, match=r"ambiguous|one unit"):
        load(save("x,y\n" + first + ",1\n" * 1000 + second))


@pytest.mark.parametrize(
    ("cells", "values"),
    [(["300万", "8000"], [3e6, 8000]), (["30%", "0.4"], [0.3, 0.4]), (["$30", "40"], [30, 40])],
)
def test_scales_that_may_stand_together(save, load, cells, values):
    assert load([save(f"x,y\n{c},1\n", f"{i}.csv") for i, c in enumerate(cells)])["x"] == values


def test_scales_agree_with_parquet(save, load):
    first = save("x,y\n30%,1\n")
    pl.DataFrame({"x": [40], "y": [2]}).write_parquet("b.parquet")
    with pytest.raises(DataError, match=r"'40' at row 1 of b.parquet, among percentages"):
        load([first, "b.parquet"])


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("2023.7 2023.8 2023.9", "2024.1 2024.2 2024.10", "months"),
        ("1.234 2.345", "755 1.234", "ambiguous"),
        ("A B", "¥5 ¥6", "holds numbers in b.csv"),
        ("A B", "Mar-2024 Apr-2024", "holds .*times in b.csv"),
    ],
)
def test_a_file_like_the_first_is_judged_as_strictly(save, load, first, second, message):
    texts = ["x,y\n" + "".join(f"{c},1\n" for c in cells.split()) for cells in (first, second)]
    with pytest.raises(DataError, match=message):
        load([save(texts[0]), save(texts[1], "b.csv")])


def test_na_is_a_region_whichever_file_comes_first(save, load, small_blocks):
    na, others = "NA,1\n" * 400, "EU,2\nAPAC,3\n"
    files = [save("g,y\n" + na), save("g,y\n" + others, "b.csv")]
    for paths in (files, files[::-1], save("g,y\n" + na + others, "c.csv")):
        assert load(paths)["g"].count("NA") == 400
