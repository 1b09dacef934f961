# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where Torque and OpenPBS differ. The reader is the same for both."""

import abc
from typing import Dict, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import clients
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import job_codes, server
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, this_host

Records = Iterator[Tuple[str, stanzas.Fields]]  # each job's or node's name, with its attributes


class Dialect(abc.ABC):
    name: str
    codes: job_codes.JobCodes
    server_call: replies.Call
    queues_call: replies.Call

    def __init__(self, client: clients.Client) -> None:
        self.client = client

    @asking.asked_once
    def named_server(self) -> Tuple[str, stanzas.Fields]:
        reply = self.client.ask(self.server_call)
        for name, fields in stanzas.stanzas(reply, stanzas.SERVER):
            if "server_state" in fields:
                return name, fields
        raise stanzas.no_records(reply, "server", "")

    def server(self) -> stanzas.Fields:
        return self.named_server()[1]

    def is_scheduling(self) -> bool:
        return server.is_set(self.server(), "scheduling")

    def lacks_scheduler(self, queue: stanzas.Fields) -> bool:
        """Whether no scheduler starts this queue's jobs, for a reason that does not stop the whole cluster."""
        return False

    def last_end_at(self) -> Optional[int]:
        return None

    @asking.asked_once
    def all_nodes(self) -> Dict[str, stanzas.Fields]:
        return dict(self.nodes())

    @abc.abstractmethod
    def calls(self, need: str) -> Sequence[replies.Call]:
        """The calls that a section needs, without those for the server and the queues."""

    @abc.abstractmethod
    def home(self, host: this_host.Host) -> str: ...

    @abc.abstractmethod
    def diag(self) -> records.Data: ...

    @abc.abstractmethod
    def jobs(self, query: records.Query) -> Records: ...

    @abc.abstractmethod
    def nodes(self) -> Records: ...

    @abc.abstractmethod
    def named_nodes(self, names: Sequence[str]) -> Records: ...

    @abc.abstractmethod
    def node(self, name: str, fields: stanzas.Fields) -> records.Node: ...

    def with_gpu_use(self, nodes: List[records.Node]) -> List[records.Node]:
        """Adds the GPUs in use to the nodes that don't tell them."""
        return nodes

    @abc.abstractmethod
    def job_limit(self, census: records.JobCensus) -> Optional[records.JobLimit]: ...

    @abc.abstractmethod
    def reservations(self) -> List[records.Reservation]: ...
