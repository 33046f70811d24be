"""An index on disk: `index.json`, and a copy of its model under a name made from the model's contents.

The model is written first and `index.json` last, so the one rename of `index.json` switches to the new index.
"""

import hashlib
import json
import shutil
from pathlib import Path
from typing import NamedTuple

from qstransformer.data.atomic import staged
from qstransformer.data.faq import Entry
from qstransformer.errors import InputError
from qstransformer.export.folder import GRAPH, TOKENIZER, check_version, read_json
from qstransformer.runtime.model import RuntimeModel
from text_qst import FORMAT_VERSION

MANIFEST = "index.json"


class SavedIndex(NamedTuple):
    entries: list[Entry]
    next_id: int
    threshold: float
    model: RuntimeModel


def _model_folder(model: RuntimeModel) -> str:
    return f"model-{hashlib.sha256(model.graph + model.tokenizer.encode()).hexdigest()[:16]}"


def write(path: Path, index: SavedIndex) -> None:
    if path.is_file():
        raise InputError(f"{path} is a file, and an index is a folder. Choose another name.")
    folder = _model_folder(index.model)
    manifest = {
        "format_version": FORMAT_VERSION,
        "threshold": float(index.threshold),
        "next_id": index.next_id,
        "model_folder": folder,
        "model": {name: value for name, value in index.model._asdict().items() if name not in ("graph", "tokenizer")},
        "entries": list(map(vars, index.entries)),
    }
    with staged(path) as draft:
        (draft / folder).mkdir(parents=True)
        (draft / folder / GRAPH).write_bytes(index.model.graph)
        (draft / folder / TOKENIZER).write_bytes(index.model.tokenizer.encode())
        (draft / MANIFEST).write_text(json.dumps(manifest, ensure_ascii=False), encoding="utf-8")
    for earlier in path.glob("model-" + "[0-9a-f]" * 16):
        if earlier.name != folder:
            shutil.rmtree(earlier)


def read(path: Path) -> SavedIndex:
    if not (path / MANIFEST).is_file():
        raise InputError(f"{path} is not an index: it has no {MANIFEST}. Build one with `qst index`.")
    manifest = read_json(path / MANIFEST)
    check_version(manifest, path)
    try:
        folder = path / Path(manifest["model_folder"]).name
        tokenizer = (folder / TOKENIZER).read_bytes().decode()
        model = RuntimeModel((folder / GRAPH).read_bytes(), tokenizer, **manifest["model"])
        if _model_folder(model) != folder.name:
            raise ValueError("its model's files have changed")
        entries = [Entry(**entry) for entry in manifest["entries"]]
        return SavedIndex(entries, manifest["next_id"], manifest["threshold"], model)
    except (KeyError, TypeError, ValueError, FileNotFoundError) as error:
        raise InputError(f"{path} is damaged ({error}). Build it again with `qst index`.") from None
