# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Job ids as users give them: in lists, with a cluster's name, or inside the line that a submit command printed."""

import re
from typing import Iterable, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, job_ids, patterns


class Given(NamedTuple):
    """An id or a glob as a user gave it, without what surrounded it."""

    text: str
    cluster: Optional[str] = None


_ITEM = re.compile(r"(?:[^\[\],\s]|\[[^\[\]]*\])+|[\[\]]")


def read_given(values: Sequence[str], sentences: Iterable[str], option: str) -> List[Given]:
    """`sentences` are patterns for what the schedulers' submit commands print, with the groups `id` and `cluster`."""
    # Ansible splits a string given for a list on commas, also inside brackets and sentences.
    text = ",".join(values)
    for sentence in sentences:
        text = re.sub(sentence, lambda match: f" {match.group('id')};{match.groupdict().get('cluster') or ''} ", text)
    found = []
    for item in _ITEM.findall(text):
        spelled, _semicolon, cluster = item.partition(";")
        if not job_ids.parse(spelled) and not (
            patterns.is_glob(spelled) and re.fullmatch(r"[0-9*?\[][\w.*?!+\[\]-]*", spelled) and spelled != "["
        ):
            raise errors.InputError(
                f"`{option}` holds {errors.excerpt(item)}, which is no job id. Give ids such as 17, 17_3, 17_[1-9], "
                "17.1-9 or 17[3].server, or the whole line that was printed when the job was submitted."
            )
        found.append(Given(spelled, cluster or None))
    if values and not found:
        raise errors.InputError(f"`{option}` holds only empty values. Give at least one job id.")
    return list(dict.fromkeys(found))
