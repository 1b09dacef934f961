# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Numbers as users give them, such as thresholds and scaling factors."""

import math
from typing import Any, Dict, Mapping

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors


def read_numbers(values: Any, what: str, nulls: bool = False) -> Dict[str, Any]:
    """Names with numbers of 0 or more. Text that spells one is taken, since templates often give text."""
    if not isinstance(values, Mapping):
        raise errors.InputError(f"{what} is {errors.excerpt(str(values))}. Give a mapping such as {{cpu: 2}}.")
    numbers: Dict[str, Any] = {}
    for name, value in values.items():
        try:
            number = float(value) if isinstance(value, str) else value
            valid = not isinstance(number, bool) and math.isfinite(number) and 0 <= number < 1e100
        except (TypeError, ValueError, OverflowError):
            number, valid = None, nulls and value is None
        if not valid:
            raise errors.InputError(f"{name} in {what} is {errors.excerpt(str(value))}. Give a number of 0 or more.")
        numbers[str(name)] = number
    return numbers
