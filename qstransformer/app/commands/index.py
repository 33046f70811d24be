"""`qst index`."""

import logging
from argparse import Namespace
from pathlib import Path

from qstransformer.app.commands import load_matcher
from qstransformer.data.faq import read_faq
from qstransformer.runtime import index_folder
from qstransformer.runtime.index import QuestionIndex
from qstransformer.runtime.matcher import Matcher

logger = logging.getLogger(__name__)


def run(flags: Namespace) -> None:
    """Building over an earlier index keeps its model and its threshold, unless another model is named."""
    entries, folder = read_faq(flags.file, flags.options), Path(flags.output)
    earlier = index_folder.read(folder) if (folder / index_folder.MANIFEST).exists() else None
    index = QuestionIndex(Matcher(earlier.model) if earlier and not flags.model else load_matcher(flags))
    if flags.threshold is not None:
        index.threshold = flags.threshold
    elif earlier and earlier.model.weights_hash == index.matcher.model.weights_hash:
        index.threshold = earlier.threshold
    elif earlier:
        logger.warning("The model has changed, so the threshold starts afresh. Tune it with `qst evaluate`.")
    index.add(entries)
    index.save(folder)
    wordings = sum(len(entry.wordings) for entry in entries)
    logger.info("Indexed %d entries in %d wordings, at a threshold of %.4g.", len(index), wordings, index.threshold)
