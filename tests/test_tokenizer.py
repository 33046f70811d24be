import pickle

import numpy as np
import pytest
from datasets import Dataset
from gensim.models import KeyedVectors
from helpers import TEXTS
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer, DataCollatorWithPadding

from qstransformer import QSTTokenizer


@pytest.fixture(scope="module")
def words():
    vectors = KeyedVectors(4)
    vectors.add_vectors(["感冒", "发烧", "什么", "药", "CT", "\u3000"], np.ones((6, 4)))
    return QSTTokenizer.from_word2vec(vectors, max_question_length=24)


@pytest.fixture(scope="module", params=["tokenizer", "words"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("做ＣＴ３９？", "做ct39?"),
        ("感冒發燒什麼藥", "感冒发烧什么药"),
        (" 感 冒\u3000发烧\t", "感冒发烧"),
        ("My  ORDER\u200b", "my order"),
    ],
)
def test_spelling_changes_no_token(either, typed, clean):
    assert either(typed).input_ids == either(clean).input_ids


@given(st.lists(st.characters(min_codepoint=0x2B820, max_codepoint=0x2B900), min_size=2, max_size=2, unique=True))
def test_unknown_characters_stay_apart(either, characters):
    assert either(characters[0]).input_ids != either(characters[1]).input_ids


def test_words_stay_whole(tokenizer, words):
    assert tokenizer.tokenize("Reset my password") == ["reset", "my", "password"]
    assert words.convert_ids_to_tokens(words("感冒发烧ct").input_ids) == ["感冒", "发烧", "ct", "[SEP]"]
    assert words("ozempic").input_ids != words("paxlovid").input_ids


@given(st.text(min_size=30, max_size=200))
def test_an_overlong_question_is_cut_by_itself(either, long):
    partner = either("感冒").input_ids
    ids = either(long, "感冒").input_ids
    assert ids[-len(partner) :] == partner
    assert len(ids) - len(partner) <= 25


def test_a_spelled_separator_stays_text(either):
    assert either("药[SEP]药", "药").input_ids.count(either.sep_token_id) == 2


def test_it_survives_pickling_saving_workers_and_collators(either, tmp_path):
    expected = either(TEXTS).input_ids
    either.save_pretrained(tmp_path)
    for copy in (pickle.loads(pickle.dumps(either)), AutoTokenizer.from_pretrained(tmp_path, trust_remote_code=True)):
        assert copy(TEXTS).input_ids == expected
    data = Dataset.from_list([{"a": a, "b": b} for a, b in TEXTS])
    mapped = data.map(lambda rows: either(rows["a"], rows["b"]), batched=True, num_proc=2, remove_columns=["a", "b"])
    assert list(mapped["input_ids"]) == expected
    assert DataCollatorWithPadding(either)([mapped[0], mapped[9]]).token_type_ids.amax(1).tolist() == [1, 1]
