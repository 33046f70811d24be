import json

import numpy as np
import pytest
from helpers import FAQ_FILE, ok, qst, read_csv, write_csv

from qstransformer import Entry, Matcher, QuestionIndex, read_faq
from qstransformer.runtime.dedupe import dedupe


@pytest.fixture
def index(matcher):
    return QuestionIndex.build(read_faq(FAQ_FILE), matcher)


def test_an_entry_is_found_once_by_any_wording_and_strangers_get_nothing(index):
    hits = index.search("收货地址怎样修改", top_k=10, threshold=0)
    assert (hits[0].id, hits[0].question) == ("faq-1", "怎么修改收货地址") and "修改地址" in hits[0].answer
    assert len({hit.id for hit in hits}) == len(hits) > 1
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert all(index.search(text)[0].id == entry.id for entry in index for text in entry.wordings)
    assert index.search("火星上有没有水") == index.search("☃") == []
    assert index.search("怎麼修改收貨地址")[0] == index.search("怎么修改收货地址")[0]


def test_edits_keep_ids_stable_through_saving(matcher, tmp_path):
    index = QuestionIndex.build(["怎么退货", "运费是多少", "怎么开发票"], matcher)
    index.remove(2)
    index.update(1, answer="八元", phrasings=["寄一次收几块钱"])
    index.save(tmp_path)
    index = QuestionIndex.load(tmp_path)
    assert index.add(["怎么改密码", Entry("几点下班", id="hours")]) == [3, "hours"]
    assert index.search("怎么开发票") == []
    assert index.search("寄一次收几块钱")[0][:3] == (1, "运费是多少", "八元")
    for mistake in (
        lambda: index.add(["新问题", Entry("别的", id=3)]),
        lambda: index.remove([0, 2]),
        lambda: index.add(" "),
    ):
        with pytest.raises(ValueError):
            mistake()
    assert [entry.id for entry in index] == [0, 1, 3, "hours"]
    index.remove([0, 1, 3, "hours"])
    assert index.search("怎么退货") == QuestionIndex.build([], matcher).search("怎么退货") == []


def test_an_index_refuses_another_model_a_newer_format_and_damage(index, trained, tmp_path):
    index.save(tmp_path)
    with pytest.raises(ValueError, match="another model"):
        QuestionIndex.load(tmp_path, Matcher.from_pretrained(trained))
    next(tmp_path.glob("*/model.onnx")).write_bytes(b"cut off")
    assert "damaged" in qst("search", tmp_path, "退货").error
    (tmp_path / "index.json").write_text('{"format_version": 99}')
    assert "Upgrade" in qst("search", tmp_path, "退货").error


def test_building_again_keeps_the_model_and_threshold_that_belong_together(trained, tmp_path):
    ok("index", FAQ_FILE, "--output", tmp_path, "--model", trained, "--threshold", 0.77)
    ok("index", FAQ_FILE, "--output", tmp_path)
    assert QuestionIndex.load(tmp_path, Matcher.from_pretrained(trained)).threshold == 0.77
    assert "starts afresh" in ok("index", FAQ_FILE, "--output", tmp_path, "--model", "bundled").err
    assert QuestionIndex.load(tmp_path).threshold != 0.77 and len(list(tmp_path.glob("model-*"))) == 1


def test_the_search_command(tmp_path):
    ok("index", FAQ_FILE, "--output", tmp_path)
    assert json.loads(ok("search", tmp_path, "如何退货", "--json").out)[0]["id"] == "faq-6"
    assert ok("search", tmp_path, "火星上有没有水").out == "No match.\n"
    source = write_csv(tmp_path / "asked.csv", [["id", "question"], [1, "如何退货"], [2, ""], [3, "火星上有没有水"]])
    ok("search", tmp_path, "--input", source, "--output", tmp_path / "found.csv")
    found = [(row["matched"], row["match_id"], bool(row["search_error"])) for row in read_csv(tmp_path / "found.csv")]
    assert found == [("true", "faq-6", False), ("", "", True), ("false", "", False)]


def test_dedupe_keeps_every_row_and_names_representatives(tmp_path):
    questions = ["怎么修改密码", "运费是多少", "如何修改密码", "", "怎么修改地址", "怎麼修改密碼"]
    source = write_csv(tmp_path / "in.csv", [["id", "问题"], *enumerate(questions)])
    ok("dedupe", source, "--output", tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert [(row["id"], row["group"]) for row in rows] == list(
        zip("012345", ["1", "2", "1", "", "3", "1"], strict=True)
    )
    heads = {row["group"]: row["问题"] for row in rows if row["is_representative"] == "true"}
    assert len(heads) == 3 and all(row["representative"] == heads[row["group"]] for row in rows if row["group"])


def test_a_chain_of_near_matches_does_not_join_its_ends(matcher):
    class Neighbourly(Matcher):
        """Matches numbers that differ by one, which no real model can be made to do."""

        def try_predict(self, pairs):
            return np.array([float(abs(int(a[2:]) - int(b[2:])) <= 1) for a, b in pairs]), 0

    groups = dedupe([f"问题{n}" for n in range(10)], Neighbourly(matcher.model))
    assert len(set(groups)) < 10 and all(abs(n - representative) <= 1 for n, representative in enumerate(groups))
