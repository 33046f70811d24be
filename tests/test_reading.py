import csv
import io
import json

import openpyxl
import pytest
from datasets import Dataset, DatasetDict
from helpers import write_csv
from hypothesis import example, given
from hypothesis import strategies as st

from qstransformer import read_faq
from qstransformer.data.options import ReadOptions
from qstransformer.data.pairs import read_pairs
from qstransformer.errors import InputError

HEADER = ["query1", "query2", "label"]
ROWS = [
    ["感冒了怎么办", "得了感冒, 该如何处理", 1],
    ["NA", "null", 0],
    ["007", "孩子发烧要去医院吗", 0],
    ["怎么改密码", "密码如何修改", 1],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def read(source, **options):
    return [list(pair[:3]) for pair in read_pairs(source, ReadOptions(**options))]


def delimited(rows, delimiter=",", ending="\n"):
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=ending).writerows(rows)
    return text.getvalue()


def workbook(path, rows, merges=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    book.save(path)
    return path


@given(
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "gbk", "gb18030", "utf-16"]),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from([[], [["一月导出的问题对"], []]]),
    header=st.sampled_from(
        [
            [],
            [HEADER],
            [["Question1", "QUESTION2", "Label"]],
            [["问题1", "问题2", "标签"]],
            [["text_a", "text_b", "label"]],
        ]
    ),
    labels=st.sampled_from([("0", "1"), ("0.0", "1.0"), ("FALSE", "true"), ("否", "是"), ("不相似", "相似")]),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(
    tmp_path_factory, encoding, delimiter, ending, title, header, labels
):
    rows = [[*row[:2], labels[row[2]]] for row in ROWS]
    path = tmp_path_factory.mktemp("saved") / "pairs.csv"
    path.write_bytes(
        delimited([*title, *header, *rows[:2], ["", "", ""], *rows[2:]], delimiter, ending).encode(encoding)
    )
    assert read(path) == ROWS


@example(["问吗", "问,\n,吗", "if so, why\nand if not, why not"])
@given(st.lists(st.text('问题a ,;"\n\t', max_size=8).map(lambda text: f"问{text}吗"), min_size=2, max_size=12))
def test_any_well_formed_csv_reads_back(tmp_path_factory, texts):
    rows = [[first, second, 1] for first, second in zip(texts, texts[1:], strict=False)]
    assert read(write_csv(tmp_path_factory.mktemp("csv") / "pairs.csv", [HEADER, *rows])) == rows


def test_every_format(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(RECORDS, indent=2))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    (tmp_path / "a.txt").write_text(delimited(ROWS, "\t"), encoding="utf-8")
    workbook(tmp_path / "a.xlsx", [["标题"], [], HEADER, *ROWS])
    data = Dataset.from_list(RECORDS)
    data.to_parquet(tmp_path / "a.parquet")
    data.to_parquet(tmp_path / "repo" / "test.parquet")
    DatasetDict(train=data.select([0]), test=data).save_to_disk(tmp_path / "saved")
    for name in ("a.json", "a.jsonl", "a.txt", "a.xlsx", "a.parquet", "saved#test", "repo#default/test"):
        assert read(tmp_path / name) == ROWS, name
    with pytest.raises(InputError, match="splits"):
        read(tmp_path / "saved")


def test_stray_quotes_in_a_tsv_swallow_no_row(tmp_path):
    rows = [['"感冒', "发烧", 0], ["头疼", "头痛", 1], ['屏幕5"', "大小", 0], ["胃疼", '"胃痛', 1]]
    (tmp_path / "a.tsv").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    assert read(tmp_path / "a.tsv") == rows


def test_flags_settle_what_is_ambiguous(tmp_path):
    path = write_csv(tmp_path / "a.csv", [["query1", "question1", "right", "ok"], ["一", "二", "三", 1]])
    with pytest.raises(InputError, match="--first_column"):
        read(path)
    assert read(path, first_column="question1", second_column="right", label_column="4") == [["二", "三", 1]]
    path.write_bytes(delimited([HEADER, ["Привет", "Пока", 0]]).encode("koi8-r"))
    assert read(path, encoding="koi8-r") == [["Привет", "Пока", 0]]
    with pytest.raises(InputError, match="--encoding"):
        read(path, encoding="utf-8")


def test_bad_rows_stop_the_reading_unless_skipped(tmp_path):
    path = write_csv(tmp_path / "a.csv", [HEADER, *ROWS, ["一", "二", "三", 1], ["一", "二", "也许"]])
    with pytest.raises(InputError, match="line 6: it has 4 cells"):
        read(path)
    assert read(path, skip_bad_rows=True) == ROWS


def test_an_oversized_field_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: a field is over the limit"):
        read(write_csv(tmp_path / "a.csv", [HEADER, ["问" * 200_000, "二", 1]]))


@pytest.mark.parametrize(
    ("rows", "merges"),
    [
        (
            [
                ["标准问", "相似问1", "相似问2", "答案"],
                ["退货", "退掉", "不要了", "可以"],
                ["运费", None, None, "八元"],
            ],
            [],
        ),
        (
            [["标准问", "相似问", "相似问", "答案"], ["退货", "退掉", "不要了", "可以"], ["运费", None, None, "八元"]],
            [],
        ),
        ([["question", "phrasings", "answer"], ["退货", "退掉\n不要了", "可以"], ["运费", None, "八元"]], []),
        (
            [["标准问", "相似问", "答案"], ["退货", "退掉", "可以"], [None, "不要了"], ["运费", None, "八元"]],
            ["A2:A3", "C2:C3"],
        ),
    ],
)
def test_each_faq_layout(tmp_path, rows, merges):
    entries = read_faq(workbook(tmp_path / "faq.xlsx", rows, merges))
    assert [(e.wordings, e.answer) for e in entries] == [(["退货", "退掉", "不要了"], "可以"), (["运费"], "八元")]


def test_one_question_with_two_answers_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 3.*another answer"):
        read_faq(write_csv(tmp_path / "faq.csv", [["问题", "答案"], ["退货", "可以"], ["退货", "不行"]]))


def test_a_plain_list_keeps_its_commas(tmp_path):
    (tmp_path / "a.txt").write_text("你好,怎么退货\n请问,运费多少\n", encoding="utf-8")
    assert [entry.question for entry in read_faq(tmp_path / "a.txt")] == ["你好,怎么退货", "请问,运费多少"]
