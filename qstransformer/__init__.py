"""Tells whether two questions ask the same thing. Each name loads what it needs on first use."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qstransformer.auto import QSTConfig, QSTForSequenceClassification, QSTModel, QSTTokenizer
    from qstransformer.data.faq import Entry, read_faq
    from qstransformer.runtime.index import QuestionIndex
    from qstransformer.runtime.matcher import Matcher

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime saves a device id, and reports to Microsoft

__version__ = "0.1.0"
__all__ = [
    "Entry",
    "Matcher",
    "QSTConfig",
    "QSTForSequenceClassification",
    "QSTModel",
    "QSTTokenizer",
    "QuestionIndex",
    "read_faq",
]

_HOMES = {"Matcher": "runtime.matcher", "QuestionIndex": "runtime.index", "Entry": "data.faq", "read_faq": "data.faq"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'auto')}"), name)
