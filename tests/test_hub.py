import json
import threading

import numpy as np
import pytest
from helpers import EXAMPLES, PAIRS_FILE, PROJECT, ROOT, TEXTS, launcher, python, torch_scores, without
from loopback_hub import Hub

from qstransformer import Matcher

SOME = TEXTS[:6]
PULL = f"""
import json, sys
from sentence_transformers import CrossEncoder
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline
name, pairs, trust = sys.argv[1], {SOME!r}, {{"trust_remote_code": True}}
if sys.argv[2:]:
    from qstransformer import QSTModel
    trust = {{}}
inputs = AutoTokenizer.from_pretrained(name, **trust)(pairs, padding=True, return_tensors="pt")
assert len(AutoModel.from_pretrained(name, **trust)(**inputs).pooler_output) == len(pairs)
labelled = pipeline("text-classification", name, **trust)([{{"text": a, "text_pair": b}} for a, b in pairs])
print(json.dumps([
    AutoModelForSequenceClassification.from_pretrained(name, **trust)(**inputs).logits.softmax(-1)[:, 1].tolist(),
    [item["score"] if item["label"] == "similar" else 1 - item["score"] for item in labelled],
    CrossEncoder(name, **trust).predict(pairs, apply_softmax=True)[:, 1].tolist(),
]))
"""
PUSH = """
import sys
from transformers import AutoModelForSequenceClassification, AutoTokenizer
for auto in (AutoModelForSequenceClassification, AutoTokenizer):
    for repo in sys.argv[2:]:
        auto.from_pretrained(sys.argv[1], trust_remote_code=True).push_to_hub(repo)
"""
MATCH = f"""
import json
from qstransformer import Matcher
matcher = Matcher.from_pretrained("team/model")
print(json.dumps([matcher.threshold, matcher.predict({SOME!r}).tolist()]))
"""


@pytest.fixture
def hub():
    with Hub() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_push_fine_tune_push_pull(hub, tmp_path):
    ours = {"HF_ENDPOINT": hub.url, "HF_TOKEN": "test", "HF_HUB_DISABLE_XET": "1", "HF_HOME": str(tmp_path / "home")}
    stranger = {"env": ours | without(PROJECT, tmp_path / "blocked"), "cwd": tmp_path}
    first, second = tmp_path / "first", tmp_path / "second"
    flags = ["--train_file", PAIRS_FILE, "--max_steps", 10, "--push_to_hub", "--hub_model_id", "team/model"]
    python(ROOT / "train.py", *flags, "--output_dir", first, env=ours)
    assert {"README.md", "model.onnx", "modeling_qst.py"} <= set(hub.repos["team/model"])
    assert not [name for name in hub.repos["team/model"] if "checkpoint" in name or name.endswith(".bin")]
    for scores in json.loads(python("-c", PULL, "team/model", "installed", env=ours).stdout):
        np.testing.assert_allclose(scores, torch_scores(first, SOME), atol=1e-5)
    threshold, scores = json.loads(python("-c", MATCH, env=ours).stdout)
    assert threshold == Matcher.from_pretrained(first).threshold != 0.5

    python(*launcher(), EXAMPLES / "fine_tune.py", "team/model", PAIRS_FILE, second, **stranger)
    python("-c", PUSH, second, "team/model", "team/fresh", **stranger)
    expected = torch_scores(second, SOME)
    assert np.abs(expected - scores).max() > 0.01
    for scores in json.loads(python("-c", PULL, "team/fresh", **stranger).stdout):
        np.testing.assert_allclose(scores, expected, atol=1e-5)
    threshold, scores = json.loads(python("-c", MATCH, env=ours).stdout)  # the repo still holds the first graph
    np.testing.assert_allclose(scores, expected, atol=1e-5)
    assert threshold == 0.5


def test_a_folder_of_words_loads_without_the_project(trained_paper, tmp_path):
    result = python("-c", PULL, trained_paper, env=without(PROJECT, tmp_path / "blocked"), cwd=tmp_path)
    for scores in json.loads(result.stdout):
        np.testing.assert_allclose(scores, torch_scores(trained_paper, SOME), atol=1e-5)
