# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that take job ids."""

from typing import List

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, given_ids
from ansible_collections.hpc.scheduler.plugins.module_utils._module import options
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry


def given_job_ids(params: options.Params, name: str) -> List[given_ids.Given]:
    sentences = [sentence for scheduler in registry.SCHEDULERS.values() for sentence in scheduler.submitted]
    if any(not (item or "").strip() for item in params.get(name) or ()):
        raise errors.InputError(f"`{name}` holds an empty value, as a failed submission leaves it. Give only job ids.")
    return given_ids.read_given(params.get(name) or (), sentences, name)
