# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The border between Ansible's own data types and plain ones."""

from collections.abc import Iterable, Mapping
from typing import Any

from ansible.release import __version__

_TEMPLATES_ANY_TEXT = tuple(int(part) for part in __version__.split(".")[:2]) < (2, 19)


def plain(value: Any) -> Any:
    """Ansible hands over subclasses, some of them lazy, which jmespath and the renderers don't know."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    for kind in (int, float):
        if isinstance(value, kind):
            return kind(value)
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return [plain(item) for item in value]
    return plain(str(value))  # dates, vaulted text


def never_templated(value: Any) -> Any:
    """Before 2.19 Ansible templates all text that is not marked. Since then it templates only what is."""
    if not _TEMPLATES_ANY_TEXT:
        return value
    from ansible.utils.unsafe_proxy import wrap_var

    return wrap_var(value)
