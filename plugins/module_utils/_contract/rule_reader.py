"""What a scheduler can tell of its limits, licences and fair share."""

from typing import List

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import Unsupported
from ansible_collections.hpc.scheduler.plugins.module_utils._model.rules import License


class RuleReader:
    """A scheduler overrides what it has. Every method may raise SchedulerError."""

    def licenses(self) -> List[License]:
        raise Unsupported("list licences")
