# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""One way to ask Slurm. The reader puts its answers together, and is the same for every backend."""

import abc
from typing import Collection, Dict, Iterable, Iterator, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import endings, errors, records, rules
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import controller
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import events, rows
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import limits
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources

DBD_S = 10  # the most that a small question to slurmdbd may take
IDS_AT_ONCE = 5000  # one argument may hold 128 KiB


def in_portions(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[first : first + IDS_AT_ONCE] for first in range(0, len(ids), IDS_AT_ONCE))


class Database(abc.ABC):
    """The questions to slurmdbd. A backend overrides what it can tell."""

    lists_overlapping_runs = True  # whether `runs` also gives those that go on past the window, as clipping needs

    @abc.abstractmethod
    def ping(self) -> None:
        """Raises unless slurmdbd answers."""

    def is_fault(self, error: errors.SchedulerError) -> bool:
        """Whether a failed ping shows a fault, although slurmdbd may be up."""
        return False

    @abc.abstractmethod
    def runs(self, window: records.Window) -> Iterable[rows.JobRow]:
        """With what they used. The steps that lie outside the window may be missing."""

    def cut_at(self, window: records.Window) -> Optional[int]:
        """The time at which `runs` divides the window. A run that goes past it may lack its earlier steps too."""
        return None

    @abc.abstractmethod
    def runs_with_all_steps(self, ids: Sequence[str], batch: int) -> Iterable[rows.JobRow]:
        """`batch` counts the calls of one task."""

    @abc.abstractmethod
    def ends(self, numbers: Collection[str]) -> List[rows.JobRow]:
        """At least the ids, the state, the times and the exit status of each run, the earliest first."""

    @abc.abstractmethod
    def numbered_runs(self, numbers: Sequence[str]) -> Iterable[rows.JobRow]:
        """The runs of these jobs, with every field that a listing of jobs has."""

    @abc.abstractmethod
    def ended_runs(self, window: records.Window, query: records.Query) -> Iterable[rows.JobRow]:
        """The runs that ended in the window, with every field that a listing of jobs has."""

    def runs_with_endings(self, numbers: Sequence[str]) -> Iterable[rows.JobRow]:
        """The runs of these jobs, with how they ended and what their steps used."""
        return self.numbered_runs(numbers)

    def lost_runs(self, window: records.Window) -> Iterable[rows.JobRow]:
        """At least the runs that a node's failure ended in the window."""
        return self.runs(window)

    def node_history(self, window: records.Window) -> List[endings.Outage]:
        raise errors.Unsupported("tell with this backend when nodes were out of service. Set `backend: cli`")

    def user_names(self, uids: Sequence[str]) -> Dict[str, str]:
        return {}

    def truncated_runs(self, ids: Sequence[str], window: records.Window) -> Iterable[rows.JobRow]:
        """Only the part of each run that lies within the window."""
        raise errors.Unsupported("tell when a job was suspended with this backend. Set `backend: cli`")

    def size_and_node_events(self, window: records.Window) -> List[events.Event]:
        """All events of the cluster, and the nodes' events within the window."""
        raise errors.Unsupported("read the cluster's history with this backend. Set `backend: cli`")

    def outages(self, cluster: str) -> List[events.Outage]:
        """They are needed only before Slurm 23.02."""
        return []

    def settings(self) -> str:
        """The text of `sacctmgr show config`."""
        raise errors.Unsupported("show the settings of slurmdbd with this backend")

    def has_ever_tracked_gpus(self) -> Optional[bool]:
        return None

    def is_operator(self, user: str) -> bool:
        """Whether the user is known to be an operator or an administrator."""
        return False

    @abc.abstractmethod
    def hides_jobs(self) -> bool:
        """Whether slurmdbd shows plain users only their own jobs. It warns where that can't be told."""


class RuleCalls:
    """The questions about limits, licences and fair share. A backend overrides what it can tell."""

    tells_use = True  # whether `limit_tree` has what counts against each limit

    def licenses(self) -> List[rules.License]:
        raise errors.Unsupported("list licences through this backend")

    def shares(self) -> List[rules.Share]:
        raise errors.Unsupported("show fair share through this backend")

    def limit_tree(self) -> limits.LimitTree:
        raise errors.Unsupported("list limits through this backend")

    def root_limit_tree(self) -> limits.LimitTree:
        """Every QOS, and at least the root account. A site may have tens of thousands of other associations."""
        return self.limit_tree()

    def qos_options(self) -> Dict[str, limits.QosOptions]:
        """By QOS, the settings that change how its limits and those of others apply."""
        return {}

    def unused_qos_limits(self) -> Dict[str, limits.Figures]:
        """By QOS, what `limit_tree` lacks while nobody has submitted a job to it."""
        return {}

    def default_qos(self, cluster: str) -> List[str]:
        """That of each user's association."""
        raise errors.Unsupported("name the default QOS through this backend")


class Backend(controller.Controller):
    more_rights = readers.Reader.more_rights
    database: Database
    rule_calls = RuleCalls()
    tells_held_gpus = True  # also those that accounting does not track

    def __init__(self, source: sources.Source, notes: asking.Notes) -> None:
        self._source = source
        self._notes = notes

    @abc.abstractmethod
    def ping(self) -> readers.Probe: ...

    @abc.abstractmethod
    def prepare(self, needs: Collection[str]) -> None: ...

    def settings(self) -> records.Data:
        """At least the version, the cluster's name, PrivateData, SlurmUser, SuspendProgram and the *Parameters."""
        return self.config()

    def shows_settings(self) -> bool:
        """False where `config` is unsupported. `settings` then has only the version and the cluster's name."""
        return True

    def has_withheld_jobs(self) -> Optional[bool]:
        """Whether the controller has kept any job from this task. None where only the settings can tell."""
        return None

    @abc.abstractmethod
    def statistics(self) -> List[records.Data]:
        """Readings for `sdiag.merged`."""

    @abc.abstractmethod
    def partitions(self) -> List[rows.PartitionRow]: ...

    @abc.abstractmethod
    def reservations(self) -> List[records.Reservation]: ...

    @abc.abstractmethod
    def jobs(self, query: records.Query) -> Iterable[rows.JobRow]: ...

    def completing_tasks(self) -> Iterable[rows.JobRow]:
        """Only needed where `jobs` folds a requeued task into its array's pending row."""
        return ()

    def excluded_nodes(self) -> Dict[str, str]:
        """The hostlist that each waiting job excludes, by its own id. It is needed only where `jobs` can't tell."""
        return {}

    def future_nodes(self) -> List[str]:
        """They are needed only before Slurm 23.02."""
        return []

    def ask_skipped(self) -> None:
        """Makes the calls that this task could skip, but that a recording needs for other questions."""
