"""Registers the model with the Auto classes, so that loading needs no `trust_remote_code`."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from configuration_qst import QSTConfig
from modeling_qst import QSTForSequenceClassification, QSTModel
from tokenization_qst import QSTTokenizer

__all__ = ["QSTConfig", "QSTForSequenceClassification", "QSTModel", "QSTTokenizer"]

AutoConfig.register(QSTConfig.model_type, QSTConfig, exist_ok=True)
AutoModel.register(QSTConfig, QSTModel, exist_ok=True)
AutoModelForSequenceClassification.register(QSTConfig, QSTForSequenceClassification, exist_ok=True)
AutoTokenizer.register(QSTConfig, QSTTokenizer, exist_ok=True)
