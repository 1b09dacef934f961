"""Array task ranges such as `1,7-99:3`. They are counted, never expanded."""

import re
from typing import List

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import ParseError, excerpt

_RANGE = re.compile(r"([0-9]{1,12})(?:-([0-9]{1,12})(?::([1-9][0-9]{0,11}))?)?$")


def parse(tasks: str) -> List[range]:
    ranges = []
    for part in tasks.split(","):
        match = _RANGE.match(part)
        if not match:
            raise ParseError(f"The array task range {excerpt(tasks)} is malformed or cut off.")
        first, last, step = match.groups()
        ranges.append(range(int(first), int(last or first) + 1, int(step or 1)))
    return ranges


def count(tasks: str) -> int:
    return sum(map(len, parse(tasks)))


def contains(tasks: str, task: int) -> bool:
    return any(task in numbers for numbers in parse(tasks))
