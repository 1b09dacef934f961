# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What scheduler_wait waits for. A condition holds only on evidence, and asks only for what it needs."""

import abc
from typing import List

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import sessions
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors


class Condition(abc.ABC):
    is_last_poll = False  # until then, one thing that is missing is answer enough

    @abc.abstractmethod
    def unmet(self, session: sessions.Session) -> List[str]:
        """What is still missing. InputError means that waiting can't help."""


def require_whole_view(reader: readers.Reader, what: str) -> None:
    hidden = reader.identity().partial_view
    if hidden is not False:
        cause = f"other users' jobs {'are' if hidden else 'may be'} hidden"
        raise errors.InputError(f"{what} can't be known here: {cause}. {reader.more_rights}")
