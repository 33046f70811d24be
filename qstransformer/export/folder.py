"""Finding a saved model, and what ties its graph and its threshold to its weights."""

import hashlib
import json
from pathlib import Path
from typing import Any

from qstransformer.errors import InputError
from text_qst import check_format_version

BUNDLED = "bundled"
BUNDLED_FOLDER = Path(__file__).parents[1] / BUNDLED
CONFIG, WEIGHTS, GRAPH, TOKENIZER = "config.json", "model.safetensors", "model.onnx", "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
GRAPH_WEIGHTS_KEY = "weights_sha256"  # in the graph's metadata


def find_model(name: str | Path, revision: str | None = None) -> Path:
    """The folder of the bundled model, of a local one, or of a Hub repo's download."""
    folder = BUNDLED_FOLDER if name == BUNDLED else Path(name)
    if not folder.exists():
        from huggingface_hub import snapshot_download

        try:
            patterns = ["*.json", "README.md", WEIGHTS, GRAPH]
            folder = Path(
                snapshot_download(str(name), revision=revision, allow_patterns=patterns, ignore_patterns="*/*")
            )
        except Exception as error:  # bad names, HTTP and connections share no base class
            reason = str(error).strip().partition("\n")[0]
            raise InputError(f"{name} is not a folder, nor a Hub repo that can be reached ({reason})") from None
    if missing := [file for file in (CONFIG, WEIGHTS, TOKENIZER, TOKENIZER_CONFIG) if not (folder / file).is_file()]:
        raise InputError(f"{name} is not a whole model: it lacks {', '.join(missing)}. Save model and tokenizer there.")
    config = read_json(folder / CONFIG)
    if config.get("model_type") != "qst":
        raise InputError(f"{name} is a {config.get('model_type')!r} model, not a QSTransformer.")
    check_version(config, name)
    return folder


def check_version(saved: dict[str, Any], name: str | Path) -> None:
    try:
        check_format_version(saved["format_version"])
    except (KeyError, TypeError):
        raise InputError(f"{name} is damaged: it has no format version.") from None
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: it is not valid JSON ({error}).") from None


def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def weights_hash(folder: Path) -> str:
    return file_hash(folder / WEIGHTS)


def graph_for(weights: str, path: Path) -> bytes | None:
    """The graph, if it was exported from the weights of this hash. That comes last in it, so a cut-off file fails."""
    graph = path.read_bytes() if path.is_file() else b""
    return graph if weights.encode() in graph[-256:] else None


def save_threshold(folder: Path, threshold: float) -> None:
    """Set the threshold for the weights that the folder holds now."""
    from qstransformer.data.atomic import write_json

    tuned = {"threshold": threshold, "threshold_weights": weights_hash(folder)}
    write_json(folder / CONFIG, read_json(folder / CONFIG) | tuned)


def saved_threshold(folder: Path, weights: str) -> float:
    """The threshold, if it was set for the weights of this hash, and 0.5 if not."""
    config = read_json(folder / CONFIG)
    return config["threshold"] if config.get("threshold_weights") == weights else 0.5
