"""How many slots a cluster had, and how many of them were out of service, over time."""

from typing import NamedTuple, Optional, Sequence


class Span(NamedTuple):
    start_at: int
    end_at: int
    slots: int


class Capacity(NamedTuple):
    configured: Sequence[Span]  # they cover the window without overlapping
    down: Optional[Sequence[Span]]  # None where the scheduler keeps no record of it. No slot is in two at once
    basis: str  # history or current_nodes
    note: Optional[str] = None
