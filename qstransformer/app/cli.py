"""The `qst` command: its arguments, and how it ends. A command's code is imported only when it runs."""

import argparse
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import fields
from importlib import import_module
from importlib.util import find_spec

from qstransformer import __version__
from qstransformer.data.options import ReadOptions
from qstransformer.errors import InputError

_SOURCE = "a file, a `datasets` folder, a Hub name, or - for standard input; add #SHEET, #SPLIT or #CONFIG/SPLIT"
_OUTPUT = "the file to write, in the format that its name asks for (default: CSV on standard output)"


def _fraction(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return value


def _count(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return value


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="qst", description="Tells whether two questions ask the same thing.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, reads: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.add_argument("--model", help="a model folder or a Hub name (default: the index's, or the bundled model)")
        sub.add_argument("--threads", type=_count, help="how many cores to use (default: all)")
        reading = sub.add_argument_group("reading files")
        for option in fields(ReadOptions) if reads else []:
            action = "store_true" if option.default is False else "store"
            spellings = dict.fromkeys([f"--{option.name}", f"--{option.name.replace('_', '-')}"])
            reading.add_argument(*spellings, action=action, help=option.metadata["help"])
        return sub

    commands.add_parser("train", help="Train, fine-tune or distil a model. The same as train.py.")

    score = command("score", "Score two questions, or every pair in a file.")
    score.add_argument("questions", nargs="*", metavar="QUESTION")
    score.add_argument("--input", help=f"pairs: {_SOURCE}")
    score.add_argument("--output", default="-", help=_OUTPUT)

    evaluate = command("evaluate", "Measure a model on labelled pairs, or on an FAQ.")
    evaluate.add_argument("file", help=_SOURCE)
    evaluate.add_argument("--index", metavar="DIR", help="for an FAQ: take this index's model and threshold")
    evaluate.add_argument("--report", metavar="HTML", help="write one page with the curves and the worst mistakes")
    evaluate.add_argument("--precision", type=_fraction, help="find the threshold that reaches this precision")
    evaluate.add_argument("--save", action="store_true", help="save that threshold with --model, or with --index")

    export = command("export", "Bring a model's ONNX graph up to date with its weights.")
    export.add_argument("folder", nargs="?", help="the model; the same as --model")
    export.add_argument("--output", metavar="DIR", help="a folder for a whole copy (default: the model's own)")
    export.add_argument("--calibration_file", metavar="PAIRS", help="typical pairs; with them the graph is int8")

    index = command("index", "Build a search index from an FAQ or a list of questions.")
    index.add_argument("file", help=_SOURCE)
    index.add_argument("--output", metavar="DIR", required=True)

    search = command("search", "Find the entries of an index that a question matches.")
    search.add_argument("index", metavar="DIR")
    search.add_argument("question", nargs="?")
    search.add_argument("--input", help=f"questions: {_SOURCE}")
    search.add_argument("--output", default="-", help=_OUTPUT)
    search.add_argument("--top_k", "--top-k", type=_count, default=5)

    dedupe = command("dedupe", "Group the rows of a file that ask the same thing.")
    dedupe.add_argument("file", help=_SOURCE)
    dedupe.add_argument("--output", default="-", help=_OUTPUT)

    serve = command("serve", "Serve scores, search and a page over HTTP.", reads=False)
    serve.add_argument("--index", metavar="DIR", help="a saved index, or an FAQ file to index at the start")
    serve.add_argument("--host", default="127.0.0.1")
    serve.add_argument("--port", type=int, default=8000)

    for sub in (score, evaluate, search):
        sub.add_argument("--json", action="store_true", help="print JSON")
    for sub in (score, evaluate, index, search, dedupe):
        sub.add_argument("--threshold", type=_fraction, help="in place of the saved threshold")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    logger = logging.getLogger("qstransformer")
    logger.handlers, logger.propagate = [logging.StreamHandler()], False
    logger.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # results are UTF-8 in any locale
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that scratch files are removed
    try:
        if argv and argv[0] == "train":
            if not find_spec("gensim"):
                raise InputError("Training needs gensim. Run `python -m qstransformer.build_gensim` once.")
            import_module("qstransformer.training.run").main(argv[1:])
        else:
            flags = build_parser().parse_args(argv)
            flags.options = ReadOptions(**{name: vars(flags)[name] for name in vars(ReadOptions()) if name in flags})
            import_module(f"qstransformer.app.commands.{flags.command}").run(flags)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `qst score ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        sys.exit(f"qst: error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
