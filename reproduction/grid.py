"""The experiments of `grid.toml`, as runs."""

import re
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from qstransformer.training.presets import PRESETS, Recipe

# "tuning" holds a fifth of the training file's groups out, and never reads the test file. "official" trains on one
# file and tests on the other. "random" pools both and splits 8:2 by row.
Protocol = Literal["tuning", "official", "random"]
GRID = Path(__file__).with_name("grid.toml")


@dataclass(frozen=True)
class Variant:
    name: str
    recipe: Recipe
    baseline: str | None = None  # "tf-idf", or one of `baselines.ENCODERS`
    frozen_vectors: bool = False

    def changed(self, name: str, changes: dict[str, Any]) -> "Variant":
        """`changes` names fields of this class or of its recipe. Tables are merged."""
        own = {key: value for key, value in changes.items() if key in ("baseline", "frozen_vectors")}
        merged = {
            key: getattr(self.recipe, key) | value if isinstance(value, dict) else value
            for key, value in changes.items()
            if key not in (*own, "from")
        }
        return replace(self, name=name, recipe=replace(self.recipe, **merged), **own)


@dataclass(frozen=True)
class Run:
    protocol: Protocol
    variant: Variant
    seed: int

    def path(self, results: Path) -> Path:
        name = re.sub(r"[^a-z0-9.]+", "-", self.variant.name.lower()).strip("-")
        return results / self.protocol / f"{name}.{self.seed}.json"


class Grid:
    def __init__(self, path: Path = GRID) -> None:
        data = tomllib.loads(path.read_text("utf-8"))
        self.seeds: dict[Protocol, list[int]] = data["seeds"]
        self.learning_rates: list[float] = data["baseline_learning_rates"]
        known = {name: Variant(name, recipe) for name, recipe in PRESETS.items()}

        def section(title: str) -> list[Variant]:
            for name, changes in data.get(title, {}).items():
                known.setdefault(name, known[changes.get("from", "paper")].changed(name, changes))
            return [known[name] for name in data.get(title, {})]

        self.models, self.choices, self.ladder = section("models"), section("choices"), section("ladder")

    def rate_trials(self, model: Variant) -> list[Variant]:
        """A Siamese baseline at each learning rate. Other models have none."""
        rates = self.learning_rates if model.baseline not in (None, "tf-idf") else []
        return [model.changed(f"{model.name} at {rate:g}", {"arguments": {"learning_rate": rate}}) for rate in rates]

    def runs(self, protocol: Protocol, variants: list[Variant]) -> list[Run]:
        return [Run(protocol, variant, seed) for seed in self.seeds[protocol] for variant in variants]
