"""One module for each command, with a `run(flags)`."""

from argparse import Namespace

from qstransformer.export.folder import BUNDLED
from qstransformer.runtime.matcher import Matcher


def load_matcher(flags: Namespace) -> Matcher:
    return Matcher.from_pretrained(flags.model or BUNDLED, threads=flags.threads)
