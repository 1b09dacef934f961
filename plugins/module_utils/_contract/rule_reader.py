"""What a scheduler can tell of its limits, licences and fair share."""

from typing import Iterable, List

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import Unsupported
from ansible_collections.hpc.scheduler.plugins.module_utils._model.rules import License, Limit, Share


class RuleReader:
    """A scheduler overrides what it has. Every method may raise SchedulerError."""

    has_qos = False

    def licenses(self) -> List[License]:
        raise Unsupported("list licences")

    def limits(self) -> Iterable[Limit]:
        """Those that are enforced. One that holds for each user or the like comes once for each who uses some of it."""
        raise Unsupported("list limits")

    def shares(self) -> List[Share]:
        raise Unsupported("show fair share")
