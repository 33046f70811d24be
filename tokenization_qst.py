"""The tokenizer of QSTransformer."""

from collections.abc import Iterable
from typing import Any, Self

from transformers import BatchEncoding, TokenizersBackend
from transformers.utils import logging

try:
    from .text_qst import (
        PAD,
        SEPARATOR,
        UNKNOWN,
        Segmentation,
        build_backend,
        cut,
        segment,
        split_text,
        vocabulary_model,
    )
except ImportError:  # installed, and not loaded from a model folder
    from text_qst import (
        PAD,
        SEPARATOR,
        UNKNOWN,
        Segmentation,
        build_backend,
        cut,
        segment,
        split_text,
        vocabulary_model,
    )

logger = logging.get_logger("transformers.models.qst")


class QSTTokenizer(TokenizersBackend):
    """
    A Word2vec vocabulary of characters or words. A pair becomes `A [SEP] B [SEP]`.

    Attributes:
        segmentation: `"characters"`, or `"words"` as jieba finds them. Latin words stay whole in both.
        max_question_length: Each question is cut to this many tokens, by itself.
    """

    # No __init__: transformers loads `tokenizer.json` unchanged only for a class without one.
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]

    @property
    def segmentation(self) -> Segmentation:
        return "words" if self.init_kwargs["segments_words"] else "characters"

    @property
    def max_question_length(self) -> int:
        return int(self.init_kwargs["question_length"])

    @classmethod
    def from_word2vec(
        cls, keyed_vectors: Any, segmentation: Segmentation | None = None, max_question_length: int = 64
    ) -> Self:
        """Wrap the vocabulary of gensim `KeyedVectors`. Unless told, it is taken for words if it holds Chinese ones."""
        if max_question_length < 4:
            raise ValueError(f"max_question_length must be at least 4, not {max_question_length}.")
        backend = build_backend([])
        tokens = [
            token for key in keyed_vectors.index_to_key if (token := backend.normalizer.normalize_str(str(key)).strip())
        ]
        has_words = any(len(token) > 1 and all("一" <= character <= "鿿" for character in token) for token in tokens)
        segments_words = segmentation == "words" if segmentation else has_words
        units = (token for token in tokens if segments_words or len(split_text(backend, token, "characters")) == 1)
        return cls(
            tokenizer_object=build_backend(units),
            segments_words=segments_words,
            question_length=max_question_length,
            model_max_length=2 * max_question_length + 2,
            pad_token=PAD,
            unk_token=UNKNOWN,
            sep_token=SEPARATOR,
            split_special_tokens=True,
        )

    @staticmethod
    def split(texts: Iterable[str], segmentation: Segmentation = "characters") -> list[list[str]]:
        """Texts as sentences for gensim's `Word2Vec`, normalised and split as this tokenizer will do it."""
        backend = build_backend([])
        return [split_text(backend, text, segmentation) for text in texts]

    def word2vec_rows(self, keyed_vectors: Any) -> dict[int, int]:
        """Each token id's row in `keyed_vectors`. Of several spellings of a token, the normalised one wins."""
        rows: dict[int, int] = {}
        for row, key in enumerate(map(str, keyed_vectors.index_to_key)):
            token = self._tokenizer.normalizer.normalize_str(key).strip()
            if (token_id := self._tokenizer.token_to_id(token)) is not None and (token == key or token_id not in rows):
                rows[token_id] = row
        return rows

    def extend_vocabulary(self, tokens: Iterable[str]) -> int:
        """Add normalised tokens, as `split` gives them, and return how many were new. Known ids stay.

        Unlike `add_tokens`, this never finds a new token inside a longer known word.
        """
        known = self.convert_ids_to_tokens(list(range(len(self))))
        self._tokenizer.model = vocabulary_model([*known, *tokens])
        return len(self) - len(known)

    def fit(self, questions: list[str]) -> tuple[list[str], int]:
        """The questions segmented and cut to the cap, and how many were cut."""
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        whole = segment(self._tokenizer, questions, self.segmentation)
        fitted = [cut(self._tokenizer, question, self.max_question_length) for question in whole]
        return fitted, sum(before != after for before, after in zip(whole, fitted, strict=True))

    def _encode_plus(self, text: Any, text_pair: Any = None, **kwargs: Any) -> BatchEncoding:
        shortened = 0

        def fit(texts: Any) -> Any:
            nonlocal shortened
            if isinstance(texts, str):
                [fitted], count = self.fit([texts])
                shortened += count
                return fitted
            return texts if texts is None or not isinstance(texts, Iterable) else [fit(item) for item in texts]

        encoding = super()._encode_plus(fit(text), fit(text_pair), **kwargs)
        if shortened and kwargs.get("verbose", True):
            logger.warning(f"Cut {shortened} overlong questions to {self.max_question_length} tokens.")
        return encoding


QSTTokenizer.register_for_auto_class()
