# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a scheduler declares itself: its name, how to find it, its checks and its words for advice."""

from typing import Callable, Dict, Iterable, Mapping, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import (
    check,
    host_reader,
    metrics as metrics_contract,
    plans,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources, this_host

BY_HAND = "by hand"  # stands for the backend when the answers are in a folder that an admin has filled


class ApiOptions(NamedTuple):
    """The modules' options for a backend that speaks HTTP."""

    url: str = ""
    token: str = ""
    user: str = ""
    validate_certs: bool = True
    ca_path: Optional[str] = None
    max_jobs: int = 2000


class Backend(NamedTuple):
    """One way to ask a scheduler, and what it can do."""

    name: str
    can_act: bool = False
    saved_files: Sequence[str] = ()  # the files that an admin can put into a folder by hand
    speaks_http: bool = False
    variables: Mapping[str, str] = {}  # for each of its options, the environment variable that it falls back on
    tells_scheduling: bool = True  # False if some versions can't tell whether the scheduler starts jobs


class Scheduler(NamedTuple):
    name: str
    title: str
    backends: Sequence[Backend]  # the first is the default
    detect: Callable[[this_host.Host, str], Optional[this_host.Installation]]  # given the `backend` option
    # It is given the `node_name` option, and imports late, so that a node compiles only its own scheduler's code.
    host: Callable[[sources.Source, Optional[str]], host_reader.HostReader] = lambda *_given: host_reader.HostReader()
    checks: Sequence[check.Check] = ()
    planner: Optional[plans.Planner] = None
    metrics: Callable[[records.Data], Iterable[metrics_contract.Metric]] = lambda _diag: ()  # from the section `diag`
    rates: Callable[[records.Data, records.Data], Dict[str, float]] = lambda _now, _before: {}  # from two of those
    options: Mapping[str, Mapping[str, records.Data]] = {}  # its own filters for nodes, queues and jobs, as specs
    submitted: Sequence[str] = ()  # patterns for the sentence with a new job's id, as `given_ids.read_given` takes them
    commands: Mapping[str, str] = {}  # for advice, by purpose. `{}` stands for names
    folds_nodes: bool = False  # whether those commands take a hostlist
    node_daemon: str = "the node's daemon"
    drains_by_queue: bool = False  # whether it drains a node by closing the queues on it
    variables: Sequence[str] = ()  # where one of these is set, the user means this scheduler
    drifting: Sequence[str] = ()  # the settings, also of queues, whose values change by themselves
    times_exiting: bool = True  # whether it tells since when a job has been exiting

    def backend(self, name: Optional[str]) -> Backend:
        """The backend of that name, or else the default."""
        return next((each for each in self.backends if each.name == name), self.backends[0])


def by_name(*schedulers: Scheduler) -> Dict[str, Scheduler]:
    return {scheduler.name: scheduler for scheduler in schedulers}
