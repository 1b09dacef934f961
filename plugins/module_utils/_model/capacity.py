# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How many slots and GPUs a cluster had, and how many of them were out of service, over time."""

from typing import NamedTuple, Optional, Sequence


class Span(NamedTuple):
    start_at: int
    end_at: int
    slots: int
    gpus: int = 0


class Capacity(NamedTuple):
    configured: Sequence[Span]  # they cover the window without overlapping
    down: Optional[Sequence[Span]]  # None where the scheduler keeps no record of it. No slot is in two at once
    basis: str  # history or current_nodes
    note: Optional[str] = None
    knows_gpus: bool = True
