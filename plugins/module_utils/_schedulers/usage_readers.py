# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Each scheduler's usage reader. They are not in the registry, because Ansible would pack them into every module."""

from typing import Any, Callable, Collection, Dict

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import usage_reader as usage_reader_contract
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    usage_reader as gridengine_usage_reader,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import usage_reader as slurm_usage_reader

# Each is given its own scheduler's reader. A scheduler that is not named here gets the plain UsageReader.
USAGE_READERS: Dict[str, Callable[[Any, Collection[str]], usage_reader_contract.UsageReader]] = {
    "slurm": slurm_usage_reader.SlurmUsage,
    "gridengine": gridengine_usage_reader.GridEngineUsage,
}
