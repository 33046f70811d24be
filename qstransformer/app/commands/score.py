"""`qst score`."""

import json
from argparse import Namespace

from qstransformer.app.commands import load_matcher
from qstransformer.errors import InputError


def run(flags: Namespace) -> None:
    if len(flags.questions) != (0 if flags.input else 2) or (flags.output != "-" and not flags.input):
        raise InputError('Give two questions, as in `qst score "A" "B"`, or a file with --input.')
    if flags.input and flags.json:
        raise InputError("--json is for one pair. For a file, give --output a name that ends in .json or .jsonl.")
    matcher = load_matcher(flags)
    if flags.threshold is not None:
        matcher.threshold = flags.threshold
    if flags.input:
        from qstransformer.app.bulk import score_file

        score_file(matcher, flags.input, flags.output, flags.options)
        return
    [score] = matcher.predict([flags.questions]).tolist()
    similar = score >= matcher.threshold
    result = {"score": round(score, 6), "similar": similar}
    print(json.dumps(result) if flags.json else f"{score:.4f} {'similar' if similar else 'different'}")
