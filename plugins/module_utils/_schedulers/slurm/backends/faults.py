# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the complaints of Slurm's library mean. Commands and pyslurm both pass them on."""

from typing import Iterable

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import commands
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors

FAULTS = (
    commands.Fault(
        r"sack sockets?|sack\.socket|slurm\.key",
        "auth",
        "Check that sackd or slurmd runs on this host, with the cluster's slurm.key.",
    ),
    commands.Fault(
        r"Too wide of a date range",
        "permission",
        "MaxQueryTimeRange in slurmdbd.conf limits plain users. Ask for a shorter window, or use `become: true`.",
    ),
    commands.Fault(
        r"Munge|[Aa]uthentication (error|credential)", "auth", "Check that munged runs, with the cluster's key."
    ),
    commands.Fault(r"Access/permission denied", "permission", "PrivateData hides this. Use `become: true`."),
    commands.Fault(r"Invalid user [Ii][Dd]", "permission", "slurmctld does not accept this user. Use `become: true`."),
    commands.Fault(
        r"configuration (file|source)|Unable to (process|establish) config|fetch_config|DNS SRV",
        "config",
        "Check slurm.conf, or name it with SLURM_CONF.",
    ),
    commands.Fault(
        r"accounting storage is disabled|supported accounting_storage",
        "config",
        "Finished jobs need AccountingStorageType=accounting_storage/slurmdbd.",
    ),
    commands.Fault(
        r"Zero Bytes|Insane message|Incompatible version|[Pp]rotocol.version",
        "config",
        "Use commands of the same version as slurmctld.",
    ),
    commands.Fault(r"Socket timed out", "timeout", "slurmctld is stopped or overloaded. Check it and its log."),
    commands.Fault(r"Unable to contact slurm controller", "unreachable", "Check that slurmctld runs."),
    commands.Fault(
        r"persistent connection|talking to the database|Connection refused|temporarily unavailable",
        "unreachable",
        "Check that slurmdbd and its database run.",
    ),
)


def no_answer(hosts: Iterable[str]) -> errors.SchedulerError:
    listed = ", ".join(hosts)
    where = f" on {listed}" if listed else ""
    return errors.SchedulerError("unreachable", f"slurmctld{where} does not answer. It is dead, stopped or cut off.")
