# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The folder on the query host that remembers which machines a named maintenance has done, and holds a lock.

Each maintenance has one file. A line of it has a machine's name and the digest of the tasks that ran there.
"""

import contextlib
import fcntl
import os
from typing import Dict, Iterator, Sequence
from urllib.parse import quote

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors


class MaintenanceFolder:
    def __init__(self, path: str) -> None:
        self._path = path

    def _file(self, name: str) -> str:
        return os.path.join(self._path, f"{quote(name, safe='')}.done")

    def _unusable(self, error: OSError) -> errors.InputError:
        return errors.InputError(
            f"The finished nodes can't be kept in {self._path} on the query host: {error.strerror}. "
            "Name another folder in rolling_maintenance_state_dir."
        )

    def done(self, name: str) -> Dict[str, str]:
        """The digest for each machine. A line that was cut short does not count."""
        try:
            with open(self._file(name), encoding="utf-8", errors="replace") as file:
                return {words[0]: words[1] for words in map(str.split, file) if len(words) == 2}
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise self._unusable(error) from error

    def add(self, name: str, machines: Sequence[str], digest: str) -> None:
        """Without machines, it only proves that the file can be written."""
        try:
            os.makedirs(self._path, exist_ok=True)
            with open(self._file(name), "a", encoding="utf-8") as file:
                file.write("".join(f"{machine} {digest}\n" for machine in machines))
        except OSError as error:
            raise self._unusable(error) from error

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps two runs from claiming one node at once. Without it, reading a claim back must do alone."""
        with contextlib.ExitStack() as files:
            with contextlib.suppress(OSError):
                os.makedirs(self._path, exist_ok=True)
                fcntl.flock(files.enter_context(open(os.path.join(self._path, "lock"), "ab")), fcntl.LOCK_EX)
            yield
