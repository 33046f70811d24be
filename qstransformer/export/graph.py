"""The ONNX graph of a saved model, exported from the PyTorch network."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from safetensors import SafetensorError

from qstransformer.auto import QSTForSequenceClassification, QSTTokenizer
from qstransformer.data.atomic import staged
from qstransformer.errors import InputError
from qstransformer.export.folder import GRAPH_WEIGHTS_KEY, WEIGHTS, weights_hash
from qstransformer.export.quantization import quantize

CALIBRATION_PAIRS = 1000


class _Scorer(torch.nn.Module):
    def __init__(self, model: QSTForSequenceClassification) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, input_ids: torch.Tensor, token_type_ids: torch.Tensor, attention_mask: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        output = self.model(input_ids, attention_mask, token_type_ids, output_alignment=True, return_dict=True)
        return (output.logits,) if output.alignment is None else (output.logits, output.alignment)


def load_saved(folder: Path, **config_overrides: object) -> tuple[QSTTokenizer, QSTForSequenceClassification]:
    """A folder's tokenizer and whole network in float32, with none of the folder's own code."""
    try:
        model, loading = QSTForSequenceClassification.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True, **config_overrides
        )
    except SafetensorError as error:
        raise InputError(f"{folder / WEIGHTS} is damaged ({error}).") from None
    if loading["missing_keys"]:
        raise InputError(f"{folder} lacks {sorted(loading['missing_keys'])}. Save a QSTForSequenceClassification.")
    tokenizer = QSTTokenizer.from_pretrained(folder)
    if len(tokenizer) > model.config.vocab_size:
        raise InputError(f"{folder}: the tokenizer has more tokens than the model. Call `resize_token_embeddings`.")
    return tokenizer, model


def export_graph(folder: Path, destination: Path, calibration: Sequence[tuple[str, str]] = ()) -> None:
    """Write the graph in float32 or, given pairs that show the range of its activations, in static int8."""
    tokenizer, model = load_saved(folder, attn_implementation="eager")
    example = dict(tokenizer(["a b", "c", "d"], ["e", "f", "g"], padding=True, return_tensors="pt"))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # the exporter's notes on its own internals
        program = torch.onnx.export(
            _Scorer(model).eval(),
            kwargs=example,
            dynamic_shapes={name: {0: "batch", 1: "length"} for name in example},
            output_names=["logits", "alignment"][: 1 + model.config.interactive_attention],
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    body = graph.graph
    for part in (body, *body.node, *body.value_info, *body.input, *body.output, *body.initializer):
        del part.metadata_props[:]  # stack traces, with this machine's paths
    if calibration:
        sample = calibration[:: len(calibration) // CALIBRATION_PAIRS + 1]
        graph = quantize(graph, (dict(tokenizer([a], [b], return_tensors="np", verbose=False)) for a, b in sample))
    onnx.helper.set_model_props(graph, {GRAPH_WEIGHTS_KEY: weights_hash(folder)})
    with staged(destination) as draft:
        draft.write_bytes(graph.SerializeToString())
