"""Writing that leaves either the whole result or the earlier one under the final name."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qstransformer.errors import InputError


@contextmanager
def staged(destination: str | Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a folder, and move it to `destination` if the block succeeds.

    A folder is merged into an existing one, so the user's other files there stay.
    """
    destination = Path(destination).resolve()
    if destination.exists() and not (destination.is_file() or destination.is_dir()):
        raise InputError(f"{destination} is a device or a pipe. Name an ordinary file.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    beside = destination if destination.is_dir() else destination.parent  # the same file system
    with tempfile.TemporaryDirectory(prefix=".qst-partial-", dir=beside) as scratch:
        draft = Path(scratch, destination.name)
        yield draft
        for file in draft.rglob("*") if draft.is_dir() else [draft]:
            if file.is_file():
                with file.open("rb+") as stream:
                    os.fsync(stream.fileno())
        _move(draft, destination)


def _move(source: Path, destination: Path) -> None:
    if source.is_dir() and destination.is_dir():
        # Subfolders go first: a file may refer to them.
        for child in sorted(source.iterdir(), key=Path.is_file):
            _move(child, destination / child.name)
    else:
        if destination.is_file():
            source.chmod(destination.stat().st_mode)
        source.replace(destination)


def write_text(destination: str | Path, text: str) -> None:
    with staged(destination) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(destination: str | Path, content: Any, indent: int | None = 2) -> None:
    write_text(destination, json.dumps(content, ensure_ascii=False, indent=indent) + "\n")
