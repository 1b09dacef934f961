# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""One way to ask Slurm. The reader puts its answers together, and is the same for every backend."""

import abc
from typing import Collection, Iterator, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import accounting_tables
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources

DBD_S = 10  # the most that a small question to slurmdbd may take


class Backend(abc.ABC):
    more_rights = readers.Reader.more_rights
    is_rest = False  # `isinstance` would make every host compile that backend

    def __init__(self, source: sources.Source, notes: asking.Notes) -> None:
        self._source = source
        self._notes = notes

    @abc.abstractmethod
    def ping(self) -> readers.Probe: ...

    @abc.abstractmethod
    def prepare(self, needs: Collection[str]) -> None: ...

    @abc.abstractmethod
    def config(self) -> records.Data: ...

    def settings(self) -> records.Data:
        """At least the version, the cluster's name, PrivateData, SlurmUser, SuspendProgram and the *Parameters."""
        return self.config()

    def shows_settings(self) -> bool:
        """False where `config` is unsupported. `settings` then has only the version and the cluster's name."""
        return True

    def has_withheld_jobs(self) -> Optional[bool]:
        """Whether the controller has kept any job from this task. None where only the settings can tell."""
        return None

    def controller_time(self) -> Optional[int]:
        """Its clock as it answered `config`."""
        return None

    def is_operator(self, user: str) -> bool:
        """False also where that can't be told."""
        return False

    @abc.abstractmethod
    def statistics(self) -> List[records.Data]:
        """Readings for `sdiag.merged`."""

    @abc.abstractmethod
    def ask_dbd(self) -> None:
        """Raises unless slurmdbd answers."""

    @abc.abstractmethod
    def partitions(self, detail: bool) -> List[records.Queue]: ...

    @abc.abstractmethod
    def nodes(self) -> List[records.Node]: ...

    @abc.abstractmethod
    def named_nodes(self, names: Sequence[str]) -> List[records.Node]: ...

    @abc.abstractmethod
    def reservations(self) -> List[records.Reservation]: ...

    @abc.abstractmethod
    def jobs(self, query: records.Query) -> Iterator[records.Job]: ...

    @abc.abstractmethod
    def accounted_runs(self, window: records.Window) -> Iterator[records.Run]: ...

    def lists_overlapping_runs(self) -> bool:
        """Whether `accounted_runs` also gives the runs that go on past the window's end, which clipping needs."""
        return False

    @abc.abstractmethod
    def runs_of(self, ids: Sequence[str], batch: int) -> Iterator[records.Run]:
        """With all their steps. `batch` counts the calls of one task."""

    def has_ever_tracked_gpus(self) -> Optional[bool]:
        return None

    def run_ends(self, numbers: Collection[str]) -> List[accounting_tables.RunEnd]:
        """From accounting, the earliest run first."""
        return []

    def completing_tasks(self) -> Iterator[records.Job]:
        """Only needed where `jobs` folds a requeued task into its array's pending row."""
        return iter(())

    def future_nodes(self) -> List[str]:
        """This and `outages` are needed only before Slurm 23.02."""
        return []

    def outages(self, cluster: str) -> List[accounting_tables.Outage]:
        return []

    @abc.abstractmethod
    def dbd_hides_jobs(self) -> bool:
        """Whether slurmdbd shows plain users only their own jobs. It warns where that can't be told."""

    def ask_skipped(self) -> None:  # noqa: B027 (most skip nothing)
        """As the reader's."""
