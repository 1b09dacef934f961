"""Limits, licences and fair share."""

from typing import Callable, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import Notes
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.rule_reader import RuleReader
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends.backend import Backend
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source


class SlurmRules(RuleReader):
    def __init__(self, source: Source, notes: Notes, backend: Backend, hides: Callable[[str], Optional[bool]]) -> None:
        self._source = source
        self._notes = notes
        self._backend = backend
        self._hides = hides
