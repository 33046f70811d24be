import json
import resource
import subprocess
import sys
import time

import numpy as np
import openpyxl
import pytest
from helpers import FAQ_FILE, PAIRS_FILE, TEXTS, ok, python, qst, read_csv, write_csv

from qstransformer.data.table import Table


def test_every_row_and_column_comes_out_in_order(matcher, tmp_path):
    header = ["id", "query1", "query2", "label", "score"]
    rows = [[f"00{n}", *pair, "-1", "old"] for n, pair in enumerate(TEXTS * 40)]  # more than one chunk
    rows[5][1], rows[9000] = "", [*rows[9000], "stray"]
    source = write_csv(tmp_path / "in.csv", [["导出"], header, *rows[:3], [], *rows[3:]])
    result = ok("score", "--input", source, "--output", tmp_path / "out.csv")
    assert "left out 2 title or blank rows" in result.err and "2 rows have no result" in result.err
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbfid,query1")
    scored = read_csv(tmp_path / "out.csv")
    assert [[row[name] for name in header] for row in scored] == [row[:5] for row in rows]
    assert "empty" in scored[5]["score_error"] and "stray" in scored[9000]["score_error"]
    good = [row for row in scored if not row["score_error"]]
    expected = matcher.predict((row["query1"], row["query2"]) for row in good)
    np.testing.assert_allclose([float(row["score_2"]) for row in good], expected, atol=1e-5)
    assert [row["similar"] == "true" for row in good] == (expected >= matcher.threshold).tolist()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"])
def test_the_name_picks_the_format(matcher, tmp_path, suffix):
    ok("score", "--input", PAIRS_FILE, "--output", tmp_path / f"out.{suffix}")
    table = Table(tmp_path / f"out.{suffix}")
    assert table.header == ["query1", "query2", "label", "score", "similar", "score_error"]
    np.testing.assert_allclose([float(cells[3]) for _, cells in table], matcher.predict(TEXTS), atol=1e-5)


def test_a_formula_stays_text(tmp_path):
    source = write_csv(tmp_path / "in.csv", [["query1", "query2"], ["=1+1", "@SUM(A1)"]])
    for name in ("out.csv", "out.xlsx"):
        ok("score", "--input", source, "--output", tmp_path / name)
    assert list(read_csv(tmp_path / "out.csv")[0].values())[:2] == ["'=1+1", "'@SUM(A1)"]
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_standard_input_and_output():
    result = python("-m", "qstransformer", "score", "--input", "-", input=json.dumps({"text_a": "一", "text_b": "一"}))
    assert result.stdout.splitlines()[0] == "text_a,text_b,score,similar,score_error" and ",true," in result.stdout


def test_the_input_is_never_overwritten(tmp_path):
    source = write_csv(tmp_path / "in.csv", TEXTS)
    (tmp_path / "link.csv").symlink_to(source)
    assert "is the input" in qst("score", "--input", source, "--output", tmp_path / "link.csv").error


@pytest.mark.parametrize(
    "command",
    [
        *(["score", "--input", PAIRS_FILE, "--output", f"out.{suffix}"] for suffix in ("csv", "xlsx", "parquet")),
        ["evaluate", PAIRS_FILE, "--report", "out.html"],
        ["index", FAQ_FILE, "--output", "index"],
    ],
)
def test_a_full_disk_harms_no_earlier_result(tmp_path, command):
    ok(*command[:-1], tmp_path / command[-1])
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    result = subprocess.run(
        [sys.executable, "-B", "-m", "qstransformer", *command],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert result.returncode == 1 and "too large" in result.stderr and "Traceback" not in result.stderr
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}


def test_a_kill_harms_no_earlier_result(tmp_path):
    source, output = write_csv(tmp_path / "in.csv", TEXTS * 1000), write_csv(tmp_path / "out.csv", [["earlier"]])
    with subprocess.Popen(
        [sys.executable, "-m", "qstransformer", "score", "--input", source, "--output", output]
    ) as run:
        while run.poll() is None and not any(path.stat().st_size for path in tmp_path.glob(".qst-partial-*/*")):
            time.sleep(0.02)
        run.kill()
    assert output.read_text() == "earlier\n"
