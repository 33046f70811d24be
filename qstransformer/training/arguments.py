"""The flags of `train.py` and `qst train`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from transformers import HfArgumentParser, TrainingArguments

from qstransformer.data.options import ReadOptions
from qstransformer.errors import InputError
from qstransformer.training.presets import FINE_TUNING, PRESETS, STUDENT, Recipe


def _flag(description: str, default: Any = None, **metadata: Any) -> Any:
    return field(default=default, metadata={"help": description, **metadata})


@dataclass
class RunArguments:
    train_file: list[str] = field(metadata={"help": "Labelled pairs or an FAQ; one file or several."})
    validation_file: str | None = _flag("Picks the threshold. Without it, whole question groups are held out.")
    validation_share: float = _flag("How much of the training pairs to hold out.", 0.1)
    test_file: str | None = _flag("Scored once, at the end. It chooses nothing.")
    preset: str = _flag("The network and its recipe.", "default", choices=list(PRESETS))
    interactive_attention: bool = _flag("Align the two questions before the encoder.", True)
    max_question_length: int | None = _flag("The cap on each question's tokens. By default it fits the data.")
    text_file: str | None = _flag("More text for Word2vec, one sentence a line.")
    word2vec_file: str | None = _flag("Your own vectors, in word2vec's text or binary format.")
    model_name_or_path: str | None = _flag("A model to fine-tune: a folder, a Hub name or 'bundled'.")
    teacher: list[str] | None = _flag("Distil these models, each fine-tuned first unless it is a classifier.")
    related_file: list[str] | None = _flag("Labelled pairs of nearby tasks. Teachers learn them first.")
    teacher_epochs: float = _flag("Each teacher's epochs over the training pairs.", 2.0)
    related_epochs: float = _flag("Each teacher's epochs over the related pairs.", 1.0)
    transfer_size: int | None = _flag("How many pairs the teachers score. The default is 12 a training pair.")
    data_credit: str | None = _flag("For the model card: whose data this is, and its terms.")

    def recipe(self) -> Recipe:
        recipe = PRESETS[self.preset]
        if self.preset == "default":
            recipe = STUDENT if self.teacher else FINE_TUNING if self.model_name_or_path else recipe
        return replace(
            recipe,
            config=recipe.config | {"interactive_attention": self.interactive_attention},
            max_question_length=self.max_question_length or recipe.max_question_length,
        )

    def __post_init__(self) -> None:
        if self.model_name_or_path and (self.word2vec_file or self.text_file or not self.interactive_attention):
            raise InputError("--model_name_or_path brings its own vectors and network. Drop the flags that set them.")
        if self.text_file and (self.word2vec_file or self.teacher):
            raise InputError("--text_file trains Word2vec, which --word2vec_file and --teacher replace. Drop one.")
        if not self.teacher and (self.related_file or self.transfer_size):
            raise InputError("--related_file and --transfer_size need --teacher.")
        if self.teacher_epochs <= 0 or self.related_epochs < 0:
            raise InputError("--teacher_epochs should be above 0, and --related_epochs 0 or more.")
        if not 0 < self.validation_share < 1:
            raise InputError(f"--validation_share should be a fraction such as 0.1, not {self.validation_share}.")
        if self.max_question_length is not None and not 4 <= self.max_question_length <= 512:
            raise InputError(f"--max_question_length should be between 4 and 512, not {self.max_question_length}.")


def common_defaults() -> dict[str, Any]:
    """The defaults of `TrainingArguments` that every recipe shares."""
    return {
        "use_cpu": not torch.accelerator.is_available(),  # CPU processes join up only when this is set
        "eval_strategy": "epoch",
        "save_strategy": "epoch",
        "logging_strategy": "epoch",
        "save_total_limit": 1,
        "per_device_eval_batch_size": 256,
        "remove_unused_columns": False,  # the collator reads the text
        "ddp_find_unused_parameters": False,
        "ddp_timeout": 24 * 3600,  # the other ranks wait while one builds vectors or a transfer set
        "disable_tqdm": False,
    }


def parse_arguments(argv: Sequence[str] | None) -> tuple[RunArguments, ReadOptions, TrainingArguments]:
    classes: Any = (RunArguments, ReadOptions, TrainingArguments)
    parser = HfArgumentParser(classes, prog="qst train", description="Train a QSTransformer.")
    flags, _ = parser.parse_known_args(argv)
    if not flags.output_dir:
        parser.error("the following arguments are required: --output_dir")
    recipe = RunArguments(**{name: getattr(flags, name) for name in RunArguments.__dataclass_fields__}).recipe()
    parser.set_defaults(**common_defaults() | recipe.arguments)
    try:
        run, options, training = parser.parse_args_into_dataclasses(argv, look_for_args_file=False)
    except ValueError as error:
        raise InputError(str(error)) from None
    if training.world_size != int(os.environ.get("WORLD_SIZE", "1")):
        raise InputError("The processes did not join up, so each would train alone. On CPUs, pass --use_cpu.")
    return run, options, training
