"""`Trainer`, wired for question pairs: collating, metrics, adversarial steps and resuming."""

import hashlib
import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import evaluate
import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object
from numpy.typing import NDArray
from scipy.special import expit
from transformers import EvalPrediction, Trainer, TrainerCallback, TrainingArguments
from transformers.trainer_pt_utils import LengthGroupedSampler

from qstransformer.auto import QSTTokenizer
from qstransformer.data.pairs import Pair
from qstransformer.errors import InputError
from qstransformer.evaluation.metrics import pair_metrics
from qstransformer.runtime.encoder import QuestionEncoder, pack

logger = logging.getLogger(__name__)

RUN_MARK = "run.sha256"  # written into a checkpoint once it is whole
_SETTINGS_THAT_MATTER = """seed data_seed learning_rate num_train_epochs max_steps per_device_train_batch_size optim
optim_args gradient_accumulation_steps lr_scheduler_type lr_scheduler_kwargs warmup_steps weight_decay adam_beta1
adam_beta2 adam_epsilon max_grad_norm label_smoothing_factor bf16 fp16 train_sampling_strategy"""
_FEATURES = datasets.Features(
    {name: datasets.Value(kind) for name, kind in [("first", "string"), ("second", "string"), ("label", "float32")]}
)


def to_dataset(pairs: Sequence[Pair]) -> datasets.Dataset:
    return datasets.Dataset.from_dict({name: [getattr(p, name) for p in pairs] for name in _FEATURES}, _FEATURES)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def on_main_process[Result](work: Callable[[], Result]) -> Result:
    """Do the work once, and give every rank its result, or the user's mistake that stopped it."""
    outcome: list[Any] = [None]
    if PartialState().is_main_process:
        try:
            outcome = [work()]
        except (InputError, OSError) as error:
            outcome = [error]
    [result] = broadcast_object_list(outcome)
    if isinstance(result, Exception):
        raise result
    return result


def margins_of(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    """The log-odds of "similar", from two logits or a cross-encoder's one."""
    return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits[:, 0]


class PairCollator:
    """Tokenises each batch as it comes, so a large transfer set stays plain text on disk."""

    def __init__(self, tokenizer: QSTTokenizer) -> None:
        self.tokenizer = tokenizer
        backend = tokenizer.backend_tokenizer.to_str()
        self._encoder = QuestionEncoder(backend, tokenizer.segmentation, tokenizer.max_question_length)

    def __call__(self, rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        ids, _ = self._encoder.encode([row[side] for row in rows for side in ("first", "second")])
        inputs = {name: torch.from_numpy(array) for name, array in pack(ids.reshape(len(rows), 2, -1)).items()}
        return inputs | {"labels": torch.tensor([row["label"] for row in rows])}


class PairMetrics(evaluate.Metric):
    """The project's metrics as an `evaluate` module. Unlike `evaluate.load`, it needs no network."""

    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features({name: datasets.Value("float64") for name in ("predictions", "references")})
        return evaluate.MetricInfo("Metrics of scored question pairs.", citation="", features=features)

    def _compute(self, predictions: list[float], references: list[float]) -> dict[str, float]:
        results = pair_metrics(references, predictions, threshold=0.5)
        return {name: results[name] or 0.0 for name in ("accuracy", "precision", "recall", "f1", "auc")}


def _compute_metrics(prediction: EvalPrediction) -> dict[str, float]:
    scores = expit(margins_of(np.asarray(prediction.predictions)))
    return PairMetrics(keep_in_memory=True).compute(predictions=scores, references=prediction.label_ids)


@dataclass
class _MarkCheckpoints(TrainerCallback):
    run: str

    def on_save(self, args: TrainingArguments, state: Any, control: Any, **kwargs: Any) -> None:
        if args.should_save:
            Path(str(args.output_dir), f"checkpoint-{state.global_step}", RUN_MARK).write_text(self.run)


class PairTrainer(Trainer):
    """With an `adversarial_step`, each batch is learned twice: as it is, and with its embeddings moved that far in
    the direction that hurts most (Miyato et al., 2017)."""

    compute_metrics: Callable[[EvalPrediction], dict[str, float]] | None

    def __init__(
        self, model: Any, args: TrainingArguments, collator: Any, adversarial_step: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(
            model, args, collator, processing_class=collator.tokenizer, compute_metrics=_compute_metrics, **kwargs
        )
        self.adversarial_step = adversarial_step

    def training_step(self, model: torch.nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> torch.Tensor:
        if not self.adversarial_step:
            return super().training_step(model, inputs, *args, **kwargs)
        gradients: dict[torch.device, torch.Tensor] = {}  # one for each replica under nn.DataParallel

        def record(module: Any, ids: Any, embedded: torch.Tensor) -> None:
            embedded.register_hook(lambda gradient: gradients.update({gradient.device: gradient}))

        def perturb(module: Any, ids: Any, embedded: torch.Tensor) -> torch.Tensor:
            direction = torch.nn.functional.normalize(gradients[embedded.device].nan_to_num().flatten(1), dim=1)
            return embedded + self.adversarial_step * direction.view_as(embedded)

        losses = []
        for hook in (record, perturb):
            with self.accelerator.unwrap_model(model).get_input_embeddings().register_forward_hook(hook):
                losses.append(super().training_step(model, inputs, *args, **kwargs))
        return losses[0]

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        if self.args.train_sampling_strategy != "group_by_length":
            return super()._get_train_sampler(train_dataset)
        batch_size = self.args.train_batch_size * self.args.gradient_accumulation_steps
        return LengthGroupedSampler(batch_size, lengths=_lengths(train_dataset or self.train_dataset).tolist())

    def _get_eval_sampler(self, eval_dataset: Any) -> None:
        """In order. `Trainer` would shuffle predictions too when it groups by length."""

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        drops, self.args.dataloader_drop_last = self.args.dataloader_drop_last, False  # every pair gets a score
        loader = super().get_test_dataloader(test_dataset)
        self.args.dataloader_drop_last = drops
        return loader

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        return self.get_test_dataloader(eval_dataset or self.eval_dataset)

    def fit(self, *identity: object) -> None:
        """Train, and continue from the last whole checkpoint of a run with this identity and these settings."""
        settings = self.args.to_dict()
        run = fingerprint(identity, self.args.world_size, [settings[name] for name in _SETTINGS_THAT_MATTER.split()])
        self.add_callback(_MarkCheckpoints(run))
        marks = Path(str(self.args.output_dir)).glob(f"checkpoint-*/{RUN_MARK}")
        own = [mark.parent for mark in marks if mark.read_text() == run]
        latest = max(own, key=lambda folder: int(folder.name.rpartition("-")[2]), default=None)
        asked = self.args.resume_from_checkpoint
        checkpoint = Path(asked) if asked and asked.lower() not in ("true", "false") else latest
        if checkpoint and not (checkpoint / "trainer_state.json").is_file():
            raise InputError(f"{checkpoint} is not a whole checkpoint. Drop --resume_from_checkpoint.")
        if len(set(gather_object([checkpoint and checkpoint.name]))) > 1:
            raise InputError("The machines hold different checkpoints. Share --output_dir, or copy them to each.")
        if checkpoint:
            logger.info("Resuming from %s.", checkpoint)
        with redirect_stdout(sys.stderr):  # Trainer prints its logs
            self.train(resume_from_checkpoint=checkpoint and str(checkpoint))

    def margins(self, pairs: datasets.Dataset) -> NDArray[np.float32]:
        """Each pair's log-odds, in order, on every rank."""
        order = np.argsort(_lengths(pairs), kind="stable")
        self.compute_metrics = None  # a transfer set has no labels
        logits = np.asarray(self.predict(pairs.select(order, keep_in_memory=True)).predictions)
        self.compute_metrics = _compute_metrics
        if not np.isfinite(logits).all():
            raise InputError("Training diverged: the model's scores are not numbers. Lower --learning_rate.")
        return margins_of(logits)[np.argsort(order)]


def _lengths(pairs: datasets.Dataset) -> NDArray[np.int64]:
    batches: Iterable[dict[str, list[str]]] = pairs.iter(65_536)
    sizes = (len(a) + len(b) for batch in batches for a, b in zip(batch["first"], batch["second"], strict=True))
    return np.fromiter(sizes, np.int64, len(pairs))
