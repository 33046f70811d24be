"""Running the product as its users do."""

import contextlib
import csv
import io
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import httpx
import torch

from qstransformer import QSTForSequenceClassification, QSTTokenizer
from qstransformer.app.cli import main
from qstransformer.data.pairs import read_pairs

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
PAIRS_FILE, FAQ_FILE = EXAMPLES / "pairs.csv", EXAMPLES / "faq.csv"
PAIRS = read_pairs(PAIRS_FILE)
TEXTS = [pair[:2] for pair in PAIRS]
PROJECT = ("qstransformer", "hub_card", "modeling_qst", "configuration_qst", "tokenization_qst", "text_qst")
TRAINING_STACK = ("torch", "transformers", "datasets", "gensim", "accelerate", "evaluate", "onnx", "matplotlib")
HIDING = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = staticmethod(lambda name, *rest: None if name in {modules} else find(name, *rest))
"""


def qst(*arguments):
    """Run a command in this process. `error` is the message it exited with, or None."""
    out, err, error = io.StringIO(), io.StringIO(), None
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main(list(map(str, arguments)))
        except SystemExit as stop:
            error = str(stop.code)
    return SimpleNamespace(out=out.getvalue(), err=err.getvalue(), error=error)


def ok(*arguments):
    result = qst(*arguments)
    assert result.error is None, result.error
    return result


def python(*arguments, env=None, **kwargs):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=400, **kwargs
    )
    assert result.returncode == 0, result.stderr[-3000:]
    return result


def without(modules, folder):
    """An environment in which these modules can't be imported."""
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(HIDING.format(modules=list(modules)))
    return {"PYTHONPATH": str(folder)}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def launcher(*flags, port=None):
    """The arguments of `accelerate launch` for two CPU processes."""
    common = "-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_ip 127.0.0.1"
    return [*common.split(), "--main_process_port", port or free_port(), *flags]


@contextlib.contextmanager
def serving(command, port, log, **kwargs):
    with log.open("w") as stream, subprocess.Popen(command, stdout=stream, stderr=stream, **kwargs) as server:
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
                for _ in range(600):
                    assert server.poll() is None, log.read_text()
                    with contextlib.suppress(httpx.ConnectError):
                        client.get("/health")
                        break
                    time.sleep(0.1)
                yield client
        finally:
            server.terminate()


def torch_scores(folder, pairs):
    tokenizer, model = QSTTokenizer.from_pretrained(folder), QSTForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():
        return model(**tokenizer(list(pairs), padding=True, return_tensors="pt")).logits.softmax(-1)[:, 1].numpy()


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)
    return path


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))
