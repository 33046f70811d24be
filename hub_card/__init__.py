"""The model card: its template, and the code that fills it."""

import hashlib
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData
from huggingface_hub.repocard_data import EvalResult

_RESEARCH_ONLY = "released for a contest or for research; no licence for commercial use is known"
_TIANCHI = "Alibaba Tianchi, COVID-19 similar-sentence-pair contest (2020)"
_AFQMC = "AFQMC, Ant Financial, in the CLUE benchmark"
PUBLIC_SETS = {  # by the file's SHA-256
    "e4ca6ae2d483ac5fc54f4048dbfb55e10ae14773bdb449d541b06eda4e60311d": f"{_TIANCHI}, training set",
    "7f1ab3464e8064bd1c5fcf80f1831995f49dbd3ee828d11529eedbd7d02df69a": f"{_TIANCHI}, dev set",
    "c561438ea20e07baa3e738056ee6d6f046dabbe13c6c88db439538c25356bb36": (
        "CHIP 2019 disease question-pair task (Ping An Health Technology), training set"
    ),
    "48642eebd4dcd2fa099ad20b47fdbda456bdc396f8359aa4384a452a36f31eb7": f"{_AFQMC}, training set",
    "bd5136527078950a4d624a3d903ce86950cafb26b5092559b64c418e015f0df3": f"{_AFQMC}, dev set",
    "d3cd41ed89b8f6196a76ebff2aa03d5ecf42edcd12942aa865d34f7e570af7c2": (
        "LCQMC (Liu et al., COLING 2018, Harbin Institute of Technology), dev set"
    ),
}
_SPLITS = {
    "validation_before": "validation, before fine-tuning",
    "validation": "validation",
    "test": "test, which chose nothing",
}


def credit(source: str, stated: str | None) -> str:
    """Whose data a file is: a known public set's authors, or what the user states. Never its local path."""
    path = Path(source)
    if path.is_file():
        with path.open("rb") as stream:
            if known := PUBLIC_SETS.get(hashlib.file_digest(stream, "sha256").hexdigest()):
                return f"{known}: {_RESEARCH_ONLY}"
    name = path.name if path.exists() or path.is_absolute() else source
    return stated or f"`{name}`: its source and terms were not stated"


def render_card(name: str, record: dict[str, Any], parameters: int, max_question_length: int) -> str:
    """The README of a model folder. `record` is its `training_record.json`."""
    results = record["results"]
    split = "test" if "test" in results else "validation"
    metadata = ModelCardData(
        model_name=name,
        library_name="transformers",
        pipeline_tag="text-classification",
        tags=["qstransformer", "question-similarity", "cross-encoder", "custom_code", "onnx"],
        eval_results=[
            EvalResult("text-classification", split, f"{split} pairs", metric, round(results[split][metric], 4))
            for metric in ("accuracy", "precision", "recall", "f1")
        ],
    )
    card = ModelCard.from_template(
        metadata,
        template_path=str(Path(__file__).with_name("template.md")),
        name=name,
        record=record,
        results={label: results[key] for key, label in _SPLITS.items() if key in results},
        threshold=results["validation"]["threshold"],
        parameters=f"{parameters:,}",
        max_question_length=max_question_length,
    )
    return f"{card}\n"
