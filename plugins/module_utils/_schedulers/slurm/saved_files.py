# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a folder of Slurm's output can tell when an admin has filled it by hand."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import or_next_best, unless_absent
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.entry import SavedFiles
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import Probe
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends.cli import CONFIG, CliBackend
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import scontrol
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.reader import SlurmReader


class _SavedOutput(CliBackend):
    def ping(self) -> Probe:
        """Without a ping, the output is itself the proof of an answer."""
        return or_next_best(super().ping, self._controllers_in_config)

    def _controllers_in_config(self) -> Probe:
        return Probe(scontrol.controllers(unless_absent(lambda: self._source.run(CONFIG).text()) or ""))


SAVED_FILES = SavedFiles(
    names=("sdiag.json", "sdiag.txt", "nodes.txt", "partitions.txt", "config.txt", "reservations.txt", "ping.txt"),
    reader=lambda source: SlurmReader(source, _SavedOutput),
)
