# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where Torque and OpenPBS differ. The reader is the same for both."""

import abc
from typing import Dict, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import asked_once
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    Data,
    JobCensus,
    JobLimit,
    Node,
    Query,
    Reservation,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.clients import Client
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.stanzas import Fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.host import Layout
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import server
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.job_codes import JobCodes
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import Call
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.this_host import Host

Records = Iterator[Tuple[str, Fields]]  # each job's or node's name, with its attributes


class Dialect(abc.ABC):
    codes: JobCodes
    server_call: Call
    queues_call: Call

    def __init__(self, client: Client) -> None:
        self.client = client

    @asked_once
    def named_server(self) -> Tuple[str, Fields]:
        reply = self.client.ask(self.server_call)
        for name, fields in stanzas.stanzas(reply, stanzas.SERVER):
            if "server_state" in fields:
                return name, fields
        raise stanzas.no_records(reply, "server", "")

    def server(self) -> Fields:
        return self.named_server()[1]

    def is_scheduling(self) -> bool:
        return server.is_set(self.server(), "scheduling")

    def lacks_scheduler(self, queue: Fields) -> bool:
        """Whether no scheduler starts this queue's jobs, for a reason that does not stop the whole cluster."""
        return False

    def last_end_at(self) -> Optional[int]:
        return None

    @asked_once
    def all_nodes(self) -> Dict[str, Fields]:
        return dict(self.nodes())

    @abc.abstractmethod
    def calls(self, need: str) -> Sequence[Call]:
        """Those behind a section, but for the server's and the queues'."""

    @abc.abstractmethod
    def home(self, host: Host) -> str: ...

    @abc.abstractmethod
    def layout(self, host: Host) -> Layout: ...

    @abc.abstractmethod
    def diag(self) -> Data: ...

    @abc.abstractmethod
    def jobs(self, query: Query) -> Records: ...

    @abc.abstractmethod
    def nodes(self) -> Records: ...

    @abc.abstractmethod
    def named_nodes(self, names: Sequence[str]) -> Records: ...

    @abc.abstractmethod
    def node(self, name: str, fields: Fields) -> Node: ...

    def with_gpu_use(self, nodes: List[Node]) -> List[Node]:
        """For nodes that don't tell it themselves."""
        return nodes

    @abc.abstractmethod
    def job_limit(self, census: JobCensus) -> Optional[JobLimit]: ...

    @abc.abstractmethod
    def reservations(self) -> List[Reservation]: ...
