# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A scheduler's line in the registry."""

from typing import Callable, Mapping, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check, plans, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources, this_host


class SavedFiles(NamedTuple):
    """What an admin can put in a folder by hand, and the reader that makes the most of it."""

    names: Sequence[str]
    reader: Callable[[sources.Source], readers.Reader]


class ApiOptions(NamedTuple):
    """The options of `backend: rest`."""

    url: str = ""
    token: str = ""
    user: str = ""
    validate_certs: bool = True
    ca_path: Optional[str] = None
    max_jobs: int = 2000


class Api(NamedTuple):
    """A scheduler's HTTP interface, which is its backend `rest`."""

    connect: Callable[[ApiOptions, this_host.Host], sources.Source]
    variables: Mapping[str, str]  # by option, the environment variable that it falls back on
    saved_names: Sequence[str]  # the replies that mark a folder filled by hand as this backend's


class Scheduler(NamedTuple):
    """Its parts are functions that import late, so that a node compiles only its own scheduler's code."""

    name: str
    detect: Callable[[this_host.Host, str], Optional[this_host.Installation]]  # given the `backend` option
    reader: Callable[[sources.Source, str], readers.Reader]  # given the installation's backend
    checks: Callable[[], Sequence[check.Check]] = tuple
    saved_files: Optional[Callable[[], SavedFiles]] = None
    backends: Sequence[str] = ("cli",)
    options: Mapping[
        str, Mapping[str, records.Data]
    ] = {}  # its own filters for nodes, queues and jobs, as argument specs
    submitted: Sequence[str] = ()  # patterns for the sentence with a new job's id, as `given_ids.read_given` takes them
    commands: Mapping[str, str] = {}  # for advice, by purpose. `{}` stands for names
    folds_nodes: bool = False  # whether they take a hostlist
    node_daemon: str = "the node's daemon"
    drains_by_queue: bool = False  # whether it drains a node by closing the queues on it
    planner: Optional[Callable[[], plans.Planner]] = None
    variables: Sequence[str] = ()  # where one of these is set, the user means this scheduler
    times_exiting: bool = True  # whether it tells since when a job has been exiting
    api: Optional[Api] = None
