"""The names and labels that people's files use."""

import re
import unicodedata
from typing import Any

_QUESTION = "query|question|sentence|sent|text|q|s|问题|问句|句子|文本"
_NAMES = {
    "first": f"({_QUESTION})(1|a|一|left)|first(question)?",
    "second": f"({_QUESTION})(2|b|二|right)|second(question)?",
    "label": "labels?|goldlabel|isduplicate|duplicate|issimilar|target|标签|是否相似|标注",
    "category": "category|topic|domain|kind|类别|分类",
    "question": "(standard)?questions?|query|text|sentence|标准问(题|法|句)?|问题|问句|提问|文本",
    "phrasings": r"((相似|扩展|类似|其他)问[题法句]?|(other)?phrasings?|paraphrases?|similarquestions?)\d*",
    "answer": "answers?|reply|response|(标准)?答案|回答|回复|答复",
    "id": "id|编号|(问题|知识)(id|编号)",
}
_ROLES = {role: re.compile(names) for role, names in _NAMES.items()}
_LABELS = {
    **dict.fromkeys(["true", "yes", "y", "similar", "same", "duplicate", "是", "相似", "相同", "真"], 1),
    **dict.fromkeys(["false", "no", "n", "dissimilar", "different", "not_duplicate", "否", "不相似", "不同", "假"], 0),
}


def text_of(cell: Any) -> str:
    """A cell as the user sees it in a spreadsheet."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or cell != cell:  # NaN
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def fold_name(cell: Any) -> str:
    """A column name without case, separators, or a note in brackets such as "(required)"."""
    return re.sub(r"\(.*\)|[\W_]", "", unicodedata.normalize("NFKC", text_of(cell)[:100]).casefold())


def role_of(cell: Any) -> str | None:
    """What a column of this name usually holds."""
    name = fold_name(cell)
    return next((role for role, names in _ROLES.items() if names.fullmatch(name)), None)


def label_of(cell: Any) -> int | None:
    """1 for "similar", 0 for "different", None for anything else."""
    text = unicodedata.normalize("NFKC", text_of(cell)).casefold()
    return int(text[0]) if re.fullmatch(r"[01]([.,]0+)?(e[-+]?0+)?", text) else _LABELS.get(text)
