"""Score Parquet files on a Ray cluster: `python ray_scoring.py INPUT OUTPUT_DIR [MODEL]`. It needs the `ray` extra.

Ray joins the cluster that RAY_ADDRESS names, or starts a local one. The matcher is pickled to the workers, so they
need the package and no model files.
"""

import sys
from typing import Any

import ray

from qstransformer import Matcher

source, destination, *model = sys.argv[1:]
matcher = Matcher.from_pretrained(*model, threads=1)  # Ray runs one task on each core


def score(batch: dict[str, Any]) -> dict[str, Any]:
    return batch | {"score": matcher.predict(zip(batch["query1"], batch["query2"], strict=True))}


ray.init(include_dashboard=False)
ray.data.read_parquet(source).map_batches(score, batch_size=8192).write_parquet(destination)
