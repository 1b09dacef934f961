# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a folder of Slurm's output can tell when an admin has filled it by hand."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, entry, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import reader
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import cli
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import scontrol


class _SavedOutput(cli.CliBackend):
    def ping(self) -> readers.Probe:
        """Without a ping, the output is itself the proof of an answer."""
        return asking.or_next_best(super().ping, self._controllers_in_config)

    def _controllers_in_config(self) -> readers.Probe:
        return readers.Probe(
            scontrol.controllers(asking.unless_absent(lambda: self._source.run(cli.CONFIG).text()) or "")
        )


SAVED_FILES = entry.SavedFiles(
    names=("sdiag.json", "sdiag.txt", "nodes.txt", "partitions.txt", "config.txt", "reservations.txt", "ping.txt"),
    reader=lambda source: reader.SlurmReader(source, _SavedOutput),
)
