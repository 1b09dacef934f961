# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The part of a backend that a look at one host needs."""

import abc
from typing import List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import rows


class Controller(abc.ABC):
    @abc.abstractmethod
    def config(self) -> records.Data: ...

    def controller_time(self) -> Optional[int]:
        """Its clock as it answered `config`."""
        return None

    @abc.abstractmethod
    def nodes(self) -> List[rows.NodeRow]: ...

    @abc.abstractmethod
    def named_nodes(self, names: Sequence[str]) -> List[rows.NodeRow]: ...
