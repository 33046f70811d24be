"""Whole training recipes, as data."""

from dataclasses import dataclass, field, replace
from typing import Any

from text_qst import Segmentation

ATTENTION = "eager"  # on short questions SDPA gains nothing, and in bf16 on a CPU it trains at half the speed


@dataclass(frozen=True)
class Recipe:
    segmentation: Segmentation
    word2vec: dict[str, Any]  # for gensim's Word2Vec
    config: dict[str, Any]  # for QSTConfig
    arguments: dict[str, Any]  # defaults of TrainingArguments; a flag overrules them
    whitening: float = 0.0  # see `vectors.whiten`
    difference_start: float = 0.0  # see `models.start_from_differences`
    max_question_length: int | None = None  # None fits the training data
    threshold: float | None = None  # None tunes it, and the scores' temperature, on validation data
    added_pairs: tuple[str, ...] = field(default=())  # kinds from `augmentation.ADDED_PAIRS`
    adversarial_step: float = 0.0  # see `PairTrainer`


DEFAULT = Recipe(
    segmentation="characters",
    word2vec={"vector_size": 64, "sg": 1, "min_count": 2, "epochs": 20},
    config={},
    arguments={
        "num_train_epochs": 3,
        "per_device_train_batch_size": 64,
        "learning_rate": 2e-3,
        "warmup_steps": 0.1,
        "weight_decay": 0.01,
        "train_sampling_strategy": "group_by_length",
    },
    added_pairs=("implied", "swapped", "obvious"),
    adversarial_step=0.5,
)

PAPER = Recipe(
    segmentation="words",
    word2vec={"vector_size": 300, "sg": 1, "min_count": 1, "epochs": 20},
    config={
        "embedding_norm": 17.0,
        "local_context": False,
        "comparison": "concatenate",
        "hidden_size": 600,
        "num_hidden_layers": 1,
        "num_attention_heads": 6,
        "num_cross_heads": 0,
        "intermediate_size": 600,
        "norm_first": False,
        "pooled_size": 300,
        "symmetric": False,
        "classifier_hidden_size": 300,
        "embedding_dropout": 0.0,
        "hidden_dropout": 0.0,
        "classifier_dropout": 0.5,
        "l2_penalty": 1e-7,
    },
    arguments={
        "num_train_epochs": 10,
        "per_device_train_batch_size": 64,
        "learning_rate": 1e-3,
        "warmup_steps": 0.1,
        "weight_decay": 0.0,  # which makes AdamW plain Adam
        "train_sampling_strategy": "group_by_length",
    },
    whitening=0.7,
    difference_start=4.0,
    max_question_length=32,
    threshold=0.7,
)

PRESETS = {"default": DEFAULT, "paper": PAPER}

# What takes the default preset's place when a saved model is fine-tuned, and when a teacher is distilled.
FINE_TUNING = replace(DEFAULT, arguments=DEFAULT.arguments | {"num_train_epochs": 2, "learning_rate": 3e-4})
STUDENT = replace(
    DEFAULT,
    config={"order_features": True, "num_cross_heads": 2, "hidden_dropout": 0.0},
    arguments=DEFAULT.arguments | {"num_train_epochs": 5, "per_device_train_batch_size": 128, "warmup_steps": 0.05},
)
