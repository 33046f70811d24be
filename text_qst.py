"""From text to tokens, without transformers: the part that `QSTTokenizer` and the ONNX runtime share.

Packages that only build a tokenizer, or only segment words, are imported by name. transformers would otherwise
require them of everyone who loads a model.
"""

import tempfile
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Literal

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

FORMAT_VERSION = 1
PAD, UNKNOWN, SEPARATOR = "[PAD]", "[UNK]", "[SEP]"
RESERVED_TOKENS = [PAD, UNKNOWN, SEPARATOR, *(f"<0x{byte:02X}>" for byte in range(256))]

Segmentation = Literal["characters", "words"]


def check_format_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This was saved in format {version}, and this qstransformer reads up to {FORMAT_VERSION}. Upgrade it."
        )


def build_backend(tokens: Iterable[str]) -> Tokenizer:
    """All that `tokenizer.json` holds: normalisation, the vocabulary, byte fallback and the pair template."""
    backend = Tokenizer(vocabulary_model([*RESERVED_TOKENS, *tokens]))
    backend.normalizer = normalizers.Sequence(
        [normalizers.Replace("\0", ""), normalizers.Precompiled(_character_map())]
    )
    # A run of cased letters is one word. Spaces only part words, so a stray one changes nothing.
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(r"\p{Ll}+|[^\p{Ll} ]+"), "removed", invert=True)
    backend.post_processor = processors.TemplateProcessing(
        single=f"$A {SEPARATOR}",
        pair=f"$A {SEPARATOR} $B:1 {SEPARATOR}:1",
        special_tokens=[(SEPARATOR, RESERVED_TOKENS.index(SEPARATOR))],
    )
    backend.decoder = decoders.ByteFallback()
    return backend


def vocabulary_model(tokens: Iterable[str]) -> models.Unigram:
    """Equal scores make Unigram take the fewest known pieces, and bytes for the rest, so no two texts look alike."""
    return models.Unigram([(token, -1.0) for token in dict.fromkeys(tokens)], RESERVED_TOKENS.index(UNKNOWN), True)


def stands_alone(backend: Tokenizer, character: str) -> bool:
    """Whether a character vocabulary reads this character the same whatever its neighbours are."""
    return not any(
        unicodedata.category(part) in ("Ll", "Mn", "Mc") for part in backend.normalizer.normalize_str(character)
    )


def split_text(backend: Tokenizer, text: str, segmentation: Segmentation) -> list[str]:
    """The normalised units of a text, known or not: Latin words, and Chinese characters or words."""
    runs = [run for run, _ in backend.pre_tokenizer.pre_tokenize_str(backend.normalizer.normalize_str(text))]
    # Latin words stay whole. What lies between them is joined up again, so that stray spaces don't steer jieba.
    runs = "".join(f" {run} " if unicodedata.category(run[0]) == "Ll" else run for run in runs).split()
    split = import_module("rjieba").cut if segmentation == "words" else list
    return [unit for run in runs for unit in ([run] if unicodedata.category(run[0]) == "Ll" else split(run))]


def segment(backend: Tokenizer, texts: Sequence[str], segmentation: Segmentation) -> Sequence[str]:
    """Texts as the backend takes them. Characters need no work, and words get spaces between them."""
    return texts if segmentation == "characters" else [" ".join(split_text(backend, text, "words")) for text in texts]


def cut(backend: Tokenizer, text: str, max_length: int) -> str:
    """The longest start of a segmented question that has at most `max_length` tokens."""
    while len(text.encode()) > max_length or not unicodedata.is_normalized("NFKC", text):
        offsets = backend.encode(text, add_special_tokens=False).offsets
        if len(offsets) <= max_length:
            break
        text = text[: min(offsets[max_length][0], len(text) - 1)]
    return text


@cache
def _character_map() -> bytes:
    """One table for width, case, traditional forms, spaces and invisible characters, compiled by SentencePiece."""
    opencc, sentencepiece = import_module("opencc"), import_module("sentencepiece")
    characters = [chr(code) for code in range(1, 0x32000) if unicodedata.category(chr(code)) not in ("Cs", "Cn", "Co")]
    ideographs = [character for character in characters if unicodedata.category(character) == "Lo"]
    converted = "\n".join(ideographs)
    for variety in ("tw2s", "hk2s"):
        converted = opencc.OpenCC(variety).convert(converted)
    # OpenCC decides the characters on the right by their word. A table must give each a single form.
    simplified = dict(zip(ideographs, converted.split("\n"), strict=True)) | dict(
        zip("么麼麽瞭藉覆妳颚暱", "么么么了借复你腭昵", strict=True)
    )

    def fold(character: str) -> str:
        if character.isspace():
            return " "
        if unicodedata.category(character) in ("Cc", "Cf") or "\ufe00" <= character <= "\ufe0f":
            return ""
        return "".join(simplified.get(part, part) for part in unicodedata.normalize("NFKC", character).casefold())

    rules = {character: fold(character) for character in characters}
    accented = (character for character in characters if character < "\u0500")
    rules = {unicodedata.normalize("NFD", character): rules[character] for character in accented} | rules
    lines = (
        "\t".join(" ".join(f"{ord(c):X}" for c in side) for side in rule)
        for rule in rules.items()
        if len(set(rule)) > 1
    )
    sentencepiece.set_min_log_level(2)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "rules.tsv").write_text("\n".join(lines), encoding="ascii")
        compiled = sentencepiece.SentencePieceNormalizer(rule_tsv=f"{scratch}/rules.tsv").serialized_normalizer_spec()
    return bytes(
        import_module("sentencepiece.sentencepiece_model_pb2").NormalizerSpec.FromString(compiled).precompiled_charsmap
    )
