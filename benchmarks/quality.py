"""A model's accuracy, calibration and behaviour: `python -m benchmarks.quality DATA`."""

from pathlib import Path

import numpy as np
import torch

from benchmarks.measuring import parser, show
from bundled_recipe.rebuild import split_lcqmc
from qstransformer import Matcher
from qstransformer.data.pairs import read_pairs
from qstransformer.evaluation.metrics import evaluate_pairs, pair_metrics
from qstransformer.export.folder import find_model
from qstransformer.export.graph import load_saved

ROOT = Path(__file__).parents[1]
CHECK_SETS = ("check_set.csv", "blind_set.csv")


def main() -> None:
    flags = parser(__doc__).parse_args()
    matcher = Matcher.from_pretrained(flags.model)
    sets = {
        "Tianchi dev": (dev := read_pairs(flags.data / "tianchi/dev.csv")),
        "LCQMC, held out": split_lcqmc(flags.data)[1],
        "AFQMC dev": read_pairs(flags.data / "afqmc/dev.txt"),
        "behaviour.csv": read_pairs(ROOT / "tests/behaviour.csv"),
        **{name: read_pairs(ROOT / "benchmarks" / name) for name in CHECK_SETS},
    }
    results = {
        name: evaluate_pairs(s, matcher.predict(p[:2] for p in s), matcher.threshold) for name, s in sets.items()
    }
    show(
        ["set", "pairs", "accuracy", "AUC", "calibration error"],
        (
            [n, r["pairs"], f"{r['accuracy']:.1%}", f"{r['auc']:.3f}", f"{r['calibration_error']:.3f}"]
            for n, r in results.items()
        ),
    )
    kinds = [results[name]["categories"] for name in CHECK_SETS]
    show(
        ["kind", *CHECK_SETS],
        (
            [kind, *(f"{k[kind]['accuracy'] * k[kind]['pairs']:.0f} of {k[kind]['pairs']}" for k in kinds)]
            for kind in kinds[0]
        ),
    )

    texts, (tokenizer, model) = [pair[:2] for pair in dev], load_saved(find_model(flags.model))
    with torch.no_grad():
        exact = model(**tokenizer(texts, padding=True, return_tensors="pt")).logits.softmax(-1)[:, 1].numpy()
    scores = matcher.predict(texts)
    alone_and_swapped = np.concatenate([matcher.predict([pair[::-1]]) for pair in texts])
    print(f"PyTorch on Tianchi dev: {pair_metrics([p.label for p in dev], exact, matcher.threshold)['accuracy']:.2%}")
    print(f"The graph on Tianchi dev: {results['Tianchi dev']['accuracy']:.2%}")
    print(f"Largest move with batch and order: {np.abs(scores - alone_and_swapped).max():.1e}")


if __name__ == "__main__":
    main()
