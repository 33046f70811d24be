import os
import tempfile

# Set before the libraries read them: no test reaches the network, or the user's caches.
CACHE = tempfile.TemporaryDirectory(prefix="qst-tests-")
os.environ |= {"HF_HOME": CACHE.name, "HF_ENDPOINT": "http://127.0.0.1:9", "GLOO_SOCKET_IFNAME": "lo"}
os.environ |= {"OMP_NUM_THREADS": "1", "ACCELERATE_USE_CPU": "true", "CUDA_VISIBLE_DEVICES": ""}

import pytest  # noqa: E402
from gensim.models import Word2Vec  # noqa: E402
from helpers import PAIRS_FILE, TEXTS, ok  # noqa: E402
from hypothesis import settings  # noqa: E402

from qstransformer import Matcher, QSTTokenizer  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def vectors():
    sentences = QSTTokenizer.split(text for pair in TEXTS for text in pair)
    return Word2Vec(sentences, vector_size=12, min_count=1, workers=1).wv


@pytest.fixture(scope="session")
def tokenizer(vectors):
    return QSTTokenizer.from_word2vec(vectors, max_question_length=24)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    ok("train", "--train_file", PAIRS_FILE, "--output_dir", folder)
    return folder


@pytest.fixture(scope="session")
def trained_paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    ok("train", "--train_file", PAIRS_FILE, "--output_dir", folder, "--preset", "paper", "--max_steps", 2)
    return folder


@pytest.fixture(scope="session")
def matcher():
    return Matcher.from_pretrained()
