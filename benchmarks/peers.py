"""What people would use instead."""

import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from scipy.special import expit
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from qstransformer.runtime.matcher import available_cores

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]
Pairs = Sequence[tuple[str, str]]


class OnnxBert:
    """BERT in its fastest form on a CPU: ONNX Runtime, fused operators, int8, batches sorted by length."""

    def __init__(self, name: str, work: Path, batch_size: int = 32) -> None:
        self.batch_size = batch_size
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        graph = work / f"{Path(name).name}.int8.onnx"
        if not graph.exists():
            self._export(name, graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = available_cores()
        self.session = onnxruntime.InferenceSession(graph, options, disabled_optimizers=["SkipLayerNormFusion"])

    def _export(self, name: str, graph: Path) -> None:
        model = AutoModelForSequenceClassification.from_pretrained(name, attn_implementation="eager").eval()
        example = self.tokenizer(["一", "二三"], ["四", "五"], padding=True, return_tensors="pt")
        heads, width = model.config.num_attention_heads, model.config.hidden_size
        plain = graph.with_suffix(".fp32")
        plain.parent.mkdir(parents=True, exist_ok=True)
        with warnings.catch_warnings(action="ignore"):
            axes = {name: {0: "batch", 1: "length"} for name in INPUTS}
            arguments = tuple(example[name] for name in INPUTS)
            torch.onnx.export(model, arguments, plain, input_names=INPUTS, dynamic_axes=axes, dynamo=False)
        optimize_model(str(plain), "bert", heads, width, opt_level=0).save_model_to_file(str(plain))
        quantize_dynamic(
            plain,
            graph,
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,
            extra_options={"DefaultTensorType": 1},
        )
        plain.unlink()

    def predict(self, pairs: Pairs) -> NDArray[np.float64]:
        order = np.argsort([len(first) + len(second) for first, second in pairs])
        scores = np.empty(len(pairs))
        for start in range(0, len(pairs), self.batch_size):
            batch = order[start : start + self.batch_size]
            feed = self.tokenizer([pairs[n] for n in batch.tolist()], padding=True, return_tensors="np")
            logits = self.session.run(None, dict(feed))[0]
            scores[batch] = expit(logits[:, 1] - logits[:, 0])
        return scores


@cache
def minilm() -> Any:
    return SentenceTransformer(MINILM, device="cpu")


class MiniLmVectors:
    def __init__(self, texts: Sequence[str] = ()) -> None:
        self.vectors = self.embed(texts)

    def embed(self, texts: Sequence[str]) -> Any:
        return minilm().encode(list(texts), batch_size=64, normalize_embeddings=True)

    def cosines(self, queries: Sequence[str]) -> NDArray[np.float32]:
        """Each query against every text."""
        return self.embed(queries) @ self.vectors.T

    def predict(self, pairs: Pairs) -> NDArray[np.float32]:
        return np.prod(self.embed([text for pair in pairs for text in pair]).reshape(len(pairs), 2, -1), 1).sum(1)


class TfIdfVectors:
    """Character 1- and 2-grams."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), dtype=np.float32)
        self.postings = self.vectorizer.fit_transform(texts).T.tocsr()

    def cosines(self, queries: Sequence[str]) -> NDArray[np.float32]:
        return (self.vectorizer.transform(queries) @ self.postings).toarray()

    def predict(self, pairs: Pairs) -> NDArray[np.float32]:
        first, second = (self.vectorizer.transform(side) for side in zip(*pairs, strict=True))
        return np.asarray(first.multiply(second).sum(1)).ravel()
