"""Questions to token ids in bulk."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from qstransformer.errors import MAX_FIELD_LENGTH, InputError
from text_qst import RESERVED_TOKENS, SEPARATOR, Segmentation, cut, segment, stands_alone

_UNSEEN, _NEEDS_TOKENIZER = 0, -1
_TABLE_FROM = 8  # fewer questions are quicker without the table


def pack(rows: NDArray[np.int32]) -> dict[str, NDArray[np.int64]]:
    """Encoded questions, of shape (pairs, 2, cap + 1), as the network's inputs."""
    places = rows.nonzero()
    lengths = np.bincount(places[0])
    mask = np.arange(lengths.max()) < lengths[:, None]
    input_ids, token_type_ids = np.zeros((2, *mask.shape), np.int64)
    input_ids[mask], token_type_ids[mask] = rows[places], places[1]
    return {"input_ids": input_ids, "token_type_ids": token_type_ids, "attention_mask": mask.astype(np.int64)}


def _check(questions: Sequence[str]) -> None:
    try:
        if max(map(str.__len__, questions)) > MAX_FIELD_LENGTH:
            raise InputError(f"A question is over the limit of {MAX_FIELD_LENGTH:,} characters.")
        "".join(questions).encode()
    except TypeError:
        culprit = next(question for question in questions if not isinstance(question, str))
        raise InputError(f"Expected a question as a string, and got {culprit!r:.80}.") from None
    except UnicodeError:
        raise InputError("A question is not valid Unicode: it holds half of a surrogate pair.") from None


class QuestionEncoder:
    """Runs `tokenizer.json`, and remembers its answer for each character that is a token wherever it stands.

    Most Chinese questions consist of such characters alone, and become one array look-up.
    """

    def __init__(self, tokenizer_json: str, segmentation: Segmentation, max_length: int) -> None:
        try:
            self.backend = Tokenizer.from_str(tokenizer_json)
        except Exception as error:  # the only class that `tokenizers` raises
            raise InputError(f"The model's tokenizer.json is damaged ({error}).") from None
        self.backend.no_padding()  # a tokenizer is saved with the settings of its last call
        self.backend.no_truncation()
        self.backend.encode_special_tokens = True
        self._segmentation, self._max_length = segmentation, max_length
        self._separator = RESERVED_TOKENS.index(SEPARATOR)
        has_added = any(not token.special for token in self.backend.get_added_tokens_decoder().values())
        self._uses_table = segmentation == "characters" and not has_added
        self._table = np.zeros(0x110000, np.int32)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.backend.to_str(), self._segmentation, self._max_length)

    def encode(self, questions: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
        """One row of ids for each question, with its [SEP] and padded with 0, and which questions were cut."""
        _check(questions)
        rows = np.zeros((len(questions), self._max_length + 1), np.int32)
        was_cut = np.zeros(len(questions), bool)
        rest: Sequence[int] = range(len(questions))
        if self._uses_table and len(questions) >= _TABLE_FROM:
            rest = self._look_up(questions, rows)
        texts = segment(self.backend, [questions[n] for n in rest], self._segmentation)
        encodings = (
            self.backend.encode_batch_fast(texts) if len(texts) >= _TABLE_FROM else map(self.backend.encode, texts)
        )
        for n, text, encoding in zip(rest, texts, encodings, strict=True):
            ids = encoding.ids
            if len(ids) > self._max_length + 1:
                ids, was_cut[n] = self.backend.encode(cut(self.backend, text, self._max_length)).ids, True
            rows[n, : len(ids)] = ids
        return rows, was_cut

    def _look_up(self, questions: Sequence[str], rows: NDArray[np.int32]) -> list[int]:
        """Fill the rows that the table covers, and return the others' numbers."""
        sizes = np.fromiter(map(len, questions), np.intp, len(questions))
        if (overlong := sizes > self._max_length).any():
            questions = ["" if skip else question for question, skip in zip(questions, overlong, strict=True)]
            sizes[overlong] = 0
        codes = np.frombuffer("".join(questions).encode("utf-32-le"), np.uint32)
        for code in np.unique(codes[self._table[codes] == _UNSEEN]).tolist():
            ids = self.backend.encode(chr(code), add_special_tokens=False).ids
            self._table[code] = ids[0] if len(ids) == 1 and stands_alone(self.backend, chr(code)) else _NEEDS_TOKENIZER
        rows[np.arange(rows.shape[1]) < sizes[:, None]] = self._table[codes]
        rows[np.arange(len(rows)), sizes] = self._separator
        rest = np.flatnonzero(overlong | (rows == _NEEDS_TOKENIZER).any(1))
        rows[rest] = 0
        return rest.tolist()
