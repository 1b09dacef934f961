# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a scheduler's accounting tells of single jobs that have finished."""

import abc
from typing import Collection, Iterator, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records


class JobHistory(abc.ABC):
    """A job is delivered once, as its last run, and only if that run finished it. The controller need not answer."""

    @abc.abstractmethod
    def numbered(self, numbers: Collection[str], paths: Sequence[str]) -> Iterator[records.Job]:
        """The jobs and array tasks with these numbers. Earlier jobs that had the same number may be among them."""

    @abc.abstractmethod
    def ended_within(self, window: records.Window, query: records.Query) -> Iterator[records.Job]:
        """It may deliver more, and may narrow its commands by the neutral filters."""
