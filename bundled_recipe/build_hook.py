"""Adds the root modules to the bundled model's folder in the wheel, so that it is whole, like any saved model."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleRootModules(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            for module in Path(self.root).glob("*_qst.py"):
                # A second spelling of the path, since the first already stands for the module at the root.
                build_data["force_include"][f"{self.root}/./{module.name}"] = f"qstransformer/bundled/{module.name}"
