"""Adds the root modules to the bundled model's folder in the wheel, so that it is whole, like any saved model."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleRootModules(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._copies = tempfile.TemporaryDirectory()  # naming the modules themselves would move them from the root
        if version != "editable":
            for module in Path(self.root).glob("*_qst.py"):
                copy = shutil.copy(module, self._copies.name)
                build_data["force_include"][copy] = f"qstransformer/bundled/{module.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._copies.cleanup()
