"""What the runtime needs of a saved model, with a graph and a threshold that fit its weights."""

import logging
from pathlib import Path
from typing import NamedTuple

import onnxruntime

from qstransformer.errors import InputError
from qstransformer.export import folder as saved
from text_qst import Segmentation

logger = logging.getLogger(__name__)


class RuntimeModel(NamedTuple):
    """Plain data, so that a `Matcher` can be pickled and an index can keep a copy."""

    graph: bytes
    tokenizer: str
    segmentation: Segmentation
    max_question_length: int
    symmetric: bool
    threshold: float
    weights_hash: str


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # batches run side by side instead, which scales better and survives a fork
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # several times slower than the two operators it replaces
    )


def load_model(folder: Path) -> RuntimeModel:
    config, tokenizer = saved.read_json(folder / saved.CONFIG), saved.read_json(folder / saved.TOKENIZER_CONFIG)
    if "question_length" not in tokenizer:
        raise InputError(f"{folder / saved.TOKENIZER_CONFIG} is damaged, or not a QSTTokenizer's.")
    weights = saved.weights_hash(folder)
    return RuntimeModel(
        graph=saved.graph_for(weights, folder / saved.GRAPH) or _cached_graph(weights, folder),
        tokenizer=(folder / saved.TOKENIZER).read_text(encoding="utf-8"),
        segmentation="words" if tokenizer["segments_words"] else "characters",
        max_question_length=tokenizer["question_length"],
        symmetric=config["symmetric"],
        threshold=saved.saved_threshold(folder, weights),
        weights_hash=weights,
    )


def _cached_graph(weights: str, folder: Path) -> bytes:
    from huggingface_hub import cached_assets_path

    path = cached_assets_path("qstransformer", "graphs") / f"{weights}.onnx"
    if not saved.graph_for(weights, path):
        try:
            from qstransformer.export.graph import export_graph
        except ImportError as error:
            raise InputError(
                f"{folder} has no ONNX graph for its weights, and {error.name} is not installed. "
                "Run `qst export` on it where the whole package is installed."
            ) from None
        logger.info("%s has no ONNX graph for its weights. Exporting one to %s.", folder, path)
        export_graph(folder, path)
    return path.read_bytes()
