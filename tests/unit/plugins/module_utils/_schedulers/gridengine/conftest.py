"""Folders to replay, made of real output."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from harness.direct import CAPTURES, RECORDINGS


@pytest.fixture
def capture() -> Callable[[str], bytes]:
    return lambda name: (CAPTURES / "gridengine/8.1.9" / name).read_bytes()


@pytest.fixture
def by_hand(tmp_path: Path) -> Callable[[dict[str, bytes]], dict[str, Any]]:
    """Returns the arguments that replay a folder with these files."""

    def fill(files: dict[str, bytes]) -> dict[str, Any]:
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return {"scheduler": "gridengine", "replay": folder}

    return fill


@pytest.fixture
def recording(tmp_path: Path) -> Path:
    """A copy of the mixed lab's recording, free to be edited."""
    return Path(shutil.copytree(RECORDINGS / "gridengine-8.1.9", tmp_path / "recording"))
