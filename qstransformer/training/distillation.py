"""A student's training data. Each stage is kept on disk under a name made from its inputs, so a rerun continues."""

import logging
import random
from collections import Counter
from functools import cached_property, partial
from pathlib import Path

import datasets
import numpy as np
from gensim.models import KeyedVectors
from numpy.typing import NDArray
from scipy.special import expit
from transformers import TrainingArguments

from qstransformer.auto import QSTTokenizer
from qstransformer.data.atomic import staged
from qstransformer.data.pairs import Pair, questions_of
from qstransformer.errors import InputError
from qstransformer.export.folder import file_hash
from qstransformer.training import teacher
from qstransformer.training.arguments import RunArguments
from qstransformer.training.augmentation import ADDED_PAIRS, with_added_pairs
from qstransformer.training.contrast import contrast_pairs
from qstransformer.training.examples import Examples
from qstransformer.training.lexicon import lexicon
from qstransformer.training.presets import Recipe
from qstransformer.training.trainer import PairTrainer, fingerprint, on_main_process, to_dataset
from qstransformer.training.transfer import TransferSet

logger = logging.getLogger(__name__)

SHARDS = 12  # of the transfer set; a kill loses the scores of one at most
TEMPERATURE = 1.5
CONTRAST_SHARE, MOST_CONTRAST = 1.5, 1_000_000  # contrast pairs for each transfer pair, and in all
CERTAINTY = 0.98  # the target for a label that is known, on the scale of the teachers' softened scores


class Distillation:
    def __init__(self, run: RunArguments, arguments: TrainingArguments, examples: Examples) -> None:
        self._run, self._arguments, self._examples = run, arguments, examples
        self._folder = Path(str(arguments.output_dir), "distillation")
        self._size = run.transfer_size or 12 * len(examples.train)
        self._names = run.teacher or []
        data = fingerprint(examples.train, examples.related, arguments.seed)
        if len(self._names) > SHARDS:
            raise InputError(f"--teacher takes {SHARDS} models at most.")
        self._transfer = self._folder / f"transfer-{fingerprint(data, self._size)}"
        self._tuned = [teacher.is_tuned(name) for name in self._names]
        self.teachers = [
            f"teacher-{fingerprint(data, number, name, _files(name), run.teacher_epochs, run.related_epochs)}"
            for number, name in enumerate(self._names)
        ]
        self.key = fingerprint(self._transfer.name, self.teachers)

    def vectors(self, recipe: Recipe) -> KeyedVectors:
        texts = questions_of(self._examples.train + self._examples.related) + lexicon().texts()
        counts = Counter(token for tokens in QSTTokenizer.split(texts, recipe.segmentation) for token in tokens)
        return teacher.teacher_vectors(self._names[0], list(counts), recipe.word2vec["vector_size"])

    def dataset(self) -> datasets.Dataset:
        """The transfer set with the teachers' scores, and the pairs whose labels are known."""
        for shard in range(SHARDS):
            on_main_process(partial(self.build_shard, shard))
        if not self._transfer.is_dir():
            raise InputError("Distilling on several machines needs an --output_dir that all of them share.")
        for number in range(len(self.teachers)):
            self.score(number)
        margins = np.concatenate([np.load(self._scores(shard)) for shard in range(SHARDS)], dtype=np.float32)
        transfer = datasets.concatenate_datasets([self._load("pairs", shard) for shard in range(SHARDS)])
        scored = transfer.remove_columns("label").add_column("label", expit(margins / TEMPERATURE))
        return datasets.concatenate_datasets([scored, *(self._load("known", shard) for shard in range(SHARDS))])

    @cached_property
    def _transfer_set(self) -> TransferSet:
        return TransferSet(self._examples, self._arguments.seed)

    def build_shard(self, shard: int) -> None:
        if (path := self._transfer / str(shard)).exists():
            return
        logger.info("Building part %d of %d of the transfer set.", shard + 1, SHARDS)
        seed, size = self._arguments.seed * SHARDS + shard, -(-self._size // SHARDS)
        labelled = with_added_pairs(self._examples, list(ADDED_PAIRS), self._arguments.seed)
        related = self._examples.related
        labelled += random.Random(self._arguments.seed).sample(related, min(len(related), len(labelled) // 2))
        repeats = min(max(self._size // (4 * len(labelled)), 1), 4)
        contrasts = int(min(CONTRAST_SHARE * self._size, MOST_CONTRAST)) // SHARDS + 1
        known = (labelled * repeats)[shard::SHARDS] + contrast_pairs(self._examples, contrasts, seed)
        with staged(path) as draft:
            to_dataset(self._transfer_set.sample(size, seed) or labelled[:1]).save_to_disk(draft / "pairs")
            softened = [Pair(p.first, p.second, CERTAINTY if p.label else 1 - CERTAINTY) for p in known]
            to_dataset(softened).save_to_disk(draft / "known")

    def _load(self, part: str, shard: int) -> datasets.Dataset:
        return datasets.load_from_disk(self._transfer / str(shard) / part)

    def _scores(self, shard: int) -> Path:
        return self._transfer / self.teachers[shard % len(self.teachers)] / f"{shard}.npy"

    def score(self, number: int) -> None:
        """Save one teacher's log-odds. Teachers take turns at the shards, so more of them cost no more scoring."""
        turns = range(number, SHARDS, len(self.teachers))
        if missing := on_main_process(lambda: [shard for shard in turns if not self._scores(shard).exists()]):
            model, collator = teacher.load_teacher(self.tune(number))
            arguments = teacher.stage_arguments(self._arguments, self._folder, eval_strategy="no")
            scorer = PairTrainer(model, arguments, collator)
            for shard in missing:
                logger.info("Teacher %d scores part %d of %d.", number + 1, shard + 1, SHARDS)
                margins = scorer.margins(self._load("pairs", shard))
                on_main_process(partial(_save_scores, self._scores(shard), margins))

    def tune(self, number: int) -> str | Path:
        """Where the tuned teacher is."""
        if self._tuned[number]:
            return self._names[number]
        folder = self._folder / self.teachers[number]
        if not on_main_process(folder.exists):
            logger.info("Fine-tuning teacher %d, %s.", number + 1, self._names[number])
            seed = self._arguments.seed + 100 * (number + 1)
            teacher.tune_teacher(self._names[number], self._examples, self._arguments, self._run, seed, folder)
        return folder


def _files(name: str) -> list[str]:
    """The hashes of a local teacher's weights, so that a retrained one is not taken for the old."""
    return [file_hash(path) for path in sorted(Path(name).glob("*.safetensors"))]


def _save_scores(path: Path, margins: NDArray[np.float32]) -> None:
    with staged(path) as draft:
        np.save(draft, margins.astype(np.float16))
