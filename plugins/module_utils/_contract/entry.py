"""A scheduler's line in the registry."""

from typing import Any, Callable, Mapping, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Adapter
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.host import Host, Installation
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source


class Scheduler(NamedTuple):
    """A line of the registry. Adapter and checks load late, so that a node compiles only its own scheduler's."""

    name: str
    detect: Callable[[Host, str], Optional[Installation]]  # given the `backend` option
    adapter: Callable[[Source, str], Adapter]  # given the installation's backend
    checks: Callable[[], Sequence[Any]]  # of _health.check.Check
    files: Tuple[str, ...]  # what an admin can put in a recording by hand
    options: Mapping[str, Mapping[str, Data]] = {}  # its own filters for nodes, queues and jobs, as argument specs
