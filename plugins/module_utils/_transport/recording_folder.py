# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A recording's folder: its manifest, and when a new recording may be put there."""

import contextlib
import json
import os

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors

MANIFEST = "recording.json"
FORMAT = 1


def require_empty(folder: str) -> None:
    try:
        taken = os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder))
    except OSError as error:
        raise errors.InputError(f"`record` can't use {folder}: {error.strerror}. Name another folder.") from error
    if taken:
        raise errors.InputError(f"`record` needs a new or empty folder, and {folder} is neither. Name another.")


def discard(folder: str) -> None:
    """Remove the files of a recording that this process made, so that a later one can take its place."""
    with contextlib.suppress(OSError):
        with open(os.path.join(folder, MANIFEST), encoding="utf-8") as file:
            names = [entry["file"] for entry in json.load(file)["calls"] if "bytes" in entry]
        for name in [*names, MANIFEST]:
            os.remove(os.path.join(folder, name))
