"""Limits, licences and fair share."""

from typing import Callable, Dict

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.rule_reader import RuleReader
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects.dialect import Dialect
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.stanzas import Fields


class PbsRules(RuleReader):
    def __init__(self, dialect: Dialect, queues: Callable[[], Dict[str, Fields]]) -> None:
        self._dialect = dialect
        self._queues = queues
