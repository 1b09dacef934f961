# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What scheduler_wait waits for. A condition holds only on evidence, and asks only for what it needs."""

import abc
from typing import List

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sessions import Session
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError


class Condition(abc.ABC):
    @abc.abstractmethod
    def unmet(self, session: Session) -> List[str]:
        """What is still missing. InputError means that waiting can't help."""


def require_whole_view(reader: Reader, what: str) -> None:
    hidden = reader.identity().partial_view
    if hidden is not False:
        cause = f"other users' jobs {'are' if hidden else 'may be'} hidden"
        raise InputError(f"{what} can't be known here: {cause}. {reader.more_rights}")
