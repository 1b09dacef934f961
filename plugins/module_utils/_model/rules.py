"""The rules by which a scheduler shares a cluster out: limits, licences and fair share."""

from typing import NamedTuple, Optional


class License(NamedTuple):
    name: str
    total: Optional[int]
    used: Optional[int]
    reserved: Optional[int] = None
