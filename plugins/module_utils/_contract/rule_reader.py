# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a scheduler can tell of its limits, licences and fair share."""

from typing import Iterable, List

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, rules


class RuleReader:
    """A scheduler overrides what it has. Every method may raise SchedulerError."""

    has_qos = False

    def licenses(self) -> List[rules.License]:
        raise errors.Unsupported("list licences")

    def limits(self) -> Iterable[rules.Limit]:
        """Those that are enforced. One that holds for each user or the like comes once for each who uses some of it."""
        raise errors.Unsupported("list limits")

    def blocking_limits(self) -> Iterable[rules.Limit]:
        """The limits that stop ordinary jobs, and perhaps others. Every snapshot asks for them, so it must be cheap."""
        return self.limits()

    def shares(self) -> List[rules.Share]:
        raise errors.Unsupported("show fair share")
