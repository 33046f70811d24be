import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from datasets import Dataset
from helpers import (
    EXAMPLES,
    FAQ_FILE,
    PAIRS,
    PAIRS_FILE,
    PROJECT,
    ROOT,
    TEXTS,
    TRAINING_STACK,
    free_port,
    launcher,
    python,
    read_csv,
    serving,
    torch_scores,
    without,
)

from qstransformer import Matcher


def test_from_gensim_on_two_processes_then_stock_fine_tuning_on_one(tmp_path):
    python(*launcher(), EXAMPLES / "from_gensim.py", PAIRS_FILE, tmp_path / "new")
    blocked = without(PROJECT, tmp_path / "blocked")
    python(EXAMPLES / "fine_tune.py", tmp_path / "new", PAIRS_FILE, tmp_path / "tuned", env=blocked, cwd=tmp_path)
    labels = np.array([pair.label for pair in PAIRS])
    before, after = (np.abs(torch_scores(tmp_path / name, TEXTS) - labels).mean() for name in ("new", "tuned"))
    assert after < before < 0.45


def test_bare_onnx_needs_two_packages(trained, tmp_path):
    pair = ("感冒了怎麼辦" * 20, "How do I reset my password?")
    result = python(EXAMPLES / "bare_onnx.py", trained, *pair, env=without(PROJECT + TRAINING_STACK, tmp_path))
    assert float(result.stdout) == pytest.approx(Matcher.from_pretrained(trained).predict([pair])[0], abs=1e-5)


def test_ray(matcher, tmp_path):
    pytest.importorskip("ray", reason="the optional `ray` extra is not installed")
    Dataset.from_csv(str(PAIRS_FILE)).to_parquet(tmp_path / "in.parquet")
    local = {"RAY_ADDRESS": "local", "RAY_USAGE_STATS_ENABLED": "0"}
    python(EXAMPLES / "ray_scoring.py", tmp_path / "in.parquet", tmp_path / "out", env=local)
    scored = Dataset.from_parquet([str(path) for path in (tmp_path / "out").iterdir()])
    np.testing.assert_allclose(scored["score"], matcher.predict(zip(scored["query1"], scored["query2"], strict=True)))
    assert len(scored) == len(TEXTS)


def test_the_wheel_holds_a_whole_bundled_model_and_runs_by_itself(tmp_path):
    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site := tmp_path / "site")
    bundled = site / "qstransformer" / "bundled"
    assert {path.name for path in bundled.glob("*.py")} == {path.name for path in site.glob("*.py")} != set()
    assert sum(path.stat().st_size for path in bundled.iterdir()) <= 10_000_000
    script = "import hub_card, qstransformer as q; print(q, hub_card, q.Matcher.from_pretrained())"
    assert python("-c", script, env={"PYTHONPATH": str(site)}, cwd=tmp_path).stdout.count(str(site)) == 2


def test_the_faq_guide(tmp_path):
    """Runs each `sh` block of the guide. `qst serve` runs without torch, and must write nothing."""
    rows = read_csv(FAQ_FILE)
    for name, entries in (("faq.xlsx", rows[:-3]), ("faq-february.xlsx", rows)):
        book = openpyxl.Workbook()
        for row in [["客服知识库"], list(rows[0]), *(list(entry.values()) for entry in entries)]:
            book.active.append(row)
        book.save(tmp_path / name)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env.pop("ORT_DISABLE_TELEMETRY", None)  # the server must switch it off by itself
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/faq-guide.md").read_text("utf-8"), re.DOTALL)
    served = []
    for block in blocks:
        if not block.startswith("qst serve"):
            result = subprocess.run(["sh", "-ec", block], cwd=tmp_path, env=env, capture_output=True, text=True)
            assert result.returncode == 0, result.stderr
            continue
        name, port = block.split()[3], free_port()
        shutil.copytree(tmp_path / name, (machine := tmp_path / f"machine{len(served)}") / name)
        files = {path: path.stat().st_mtime_ns for path in machine.rglob("*")}
        bare = (
            env
            | without(TRAINING_STACK, tmp_path / "blocked")
            | dict.fromkeys(["HOME", "HF_HOME", "TMPDIR"], str(machine))
        )
        with serving([*block.split(), "--port", str(port)], port, tmp_path / "log", cwd=machine, env=bare) as client:
            assert client.post("/search", json={"query": "怎么修改收货地址"}).json()["hits"][0]["id"] == "faq-1"
            served.append(client.get("/health").json())
        assert files == {path: path.stat().st_mtime_ns for path in machine.rglob("*")}
    assert [health["entries"] for health in served] == [len(rows) - 3, len(rows)]
    assert served[0]["model"] != served[1]["model"]
