"""Fine-tuning a teacher, and reading its embeddings."""

import random
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gensim.models import KeyedVectors
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    TrainingArguments,
    set_seed,
)

from qstransformer.data.atomic import staged
from qstransformer.data.pairs import Pair
from qstransformer.errors import InputError
from qstransformer.training.arguments import RunArguments
from qstransformer.training.augmentation import with_added_pairs
from qstransformer.training.contrast import contrast_pairs
from qstransformer.training.examples import Examples, normalizer
from qstransformer.training.presets import ATTENTION
from qstransformer.training.trainer import PairTrainer, on_main_process, to_dataset

MAX_LENGTH = 128  # tokens of a pair
CONTRAST_SHARE = 0.2  # contrast pairs for each labelled one
SETTINGS = {"learning_rate": 4e-5, "per_device_train_batch_size": 48, "warmup_steps": 0.1, "weight_decay": 0.01}


def is_tuned(name: str) -> bool:
    try:
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"The teacher {name} can't be loaded: {str(error).splitlines()[0]}") from None
    tuned = any(kind.endswith("ForSequenceClassification") for kind in config.architectures or [])
    if tuned and config.num_labels > 2:
        raise InputError(f"The teacher {name} has {config.num_labels} classes. It needs one logit or two.")
    return tuned


@dataclass
class TeacherCollator:
    tokenizer: Any
    label_type: torch.dtype

    def __call__(self, rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        firsts, seconds, labels = ([row[name] for row in rows] for name in ("first", "second", "label"))
        encoded = self.tokenizer(firsts, seconds, padding=True, truncation=True, max_length=MAX_LENGTH)
        inputs = {name: torch.from_numpy(np.array(values, np.int64)) for name, values in encoded.items()}
        return inputs | {"labels": torch.tensor(labels).to(self.label_type)}


def load_teacher(name: str | Path, **config: Any) -> tuple[Any, TeacherCollator]:
    model = AutoModelForSequenceClassification.from_pretrained(
        name, use_safetensors=True, dtype=torch.float32, attn_implementation=ATTENTION, **config
    )
    tokenizer = AutoTokenizer.from_pretrained(name)
    if tokenizer("A", add_special_tokens=False)["input_ids"] == [tokenizer.unk_token_id]:
        tokenizer = AutoTokenizer.from_pretrained(name, do_lower_case=True)  # bert-base-chinese knows no capitals
    return model, TeacherCollator(tokenizer, torch.int64 if model.config.num_labels == 2 else torch.float32)


def stage_arguments(arguments: TrainingArguments, folder: Path, **settings: Any) -> TrainingArguments:
    """The user's devices, precision and logging, without what they set for the student."""
    neutral = {"max_steps": -1, "resume_from_checkpoint": None, "push_to_hub": False, "lr_scheduler_type": "linear"}
    return replace(arguments, output_dir=str(folder), **neutral | settings)


def tune_teacher(
    name: str, examples: Examples, arguments: TrainingArguments, run: RunArguments, seed: int, to: Path
) -> None:
    """The related pairs, if any, then the training pairs. Both are mixed with contrast pairs."""
    set_seed(seed)
    model, collator = load_teacher(name, num_labels=2)
    model.get_input_embeddings().requires_grad_(False)
    own, rng = with_added_pairs(examples, ["implied", "obvious"], seed), random.Random(seed)
    work = to.with_name(f"{to.name}-checkpoints")
    for number, (pairs, passes) in enumerate([(examples.related, run.related_epochs), (own, run.teacher_epochs)]):
        if not (pairs and passes):
            continue
        mixed = pairs + contrast_pairs(examples, int(CONTRAST_SHARE * len(pairs)), seed + number)
        mixed = [Pair(p.second, p.first, p.label) if rng.random() < 0.5 else p for p in mixed]
        trainer = PairTrainer(
            model,
            stage_arguments(arguments, work / str(number), **SETTINGS, num_train_epochs=passes, seed=seed),
            collator,
            train_dataset=to_dataset(mixed),
            eval_dataset=to_dataset(examples.validation),
        )
        trainer.fit(to.name)
        model = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)

    def save() -> None:
        with staged(to) as draft:
            model.save_pretrained(draft)
            collator.tokenizer.save_pretrained(draft)
        shutil.rmtree(work, ignore_errors=True)

    on_main_process(save)


def teacher_vectors(name: str, tokens: Sequence[str], size: int) -> KeyedVectors:
    """The teacher's embeddings on their main axes, for `tokens` and for its own common characters and Latin pieces."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    table = AutoModel.from_pretrained(name, use_safetensors=True).get_input_embeddings().weight.detach().float()
    rows: dict[str, list[int]] = {}
    for piece, row in sorted(tokenizer.get_vocab().items(), key=lambda item: item[1]):
        token = piece.removeprefix("##").removeprefix("▁")
        is_latin = token.isascii() and token.isalpha() and token.islower()
        if is_latin or (len(token) == 1 and token.encode("gb2312", "ignore") and normalizer()(token) == token):
            rows.setdefault(token, [row])
    for token in tokens:
        rows.setdefault(token, tokenizer(token, add_special_tokens=False)["input_ids"])
    # What the teacher can't read falls back to bytes. One shared vector would make all of it look alike.
    rows = {token: ids for token, ids in rows.items() if ids and tokenizer.unk_token_id not in ids}
    embeddings = torch.stack([table[ids].mean(0) for ids in rows.values()])
    axes, strengths, _ = torch.linalg.svd(embeddings - embeddings.mean(0), full_matrices=False)
    reduced = axes[:, :size] * strengths[:size].sqrt()
    vectors = KeyedVectors(size)
    vectors.add_vectors(list(rows), torch.nn.functional.pad(reduced, (0, size - reduced.shape[1])).numpy())
    return vectors
