# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the role rolling_maintenance and its module on the query host tell each other."""

from typing import NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims, records

STEPS = ("connect", "drain", "wait", "tasks", "reboot", "check", "resume", "canary")


class MachineView(NamedTuple):
    """One machine, with all of its nodes, as the scheduler shows it."""

    description: str  # its state and its reason, for a message
    conditions: Sequence[str] = ()
    claim: Optional[claims.Claim] = None  # that of a maintenance
    claim_text: Optional[str] = None  # the reason that holds the claim
    hold: Optional[claims.Claim] = None
    is_drained: bool = False  # the claim has closed all of it
    takes_jobs: bool = False
    out_by: Optional[str] = None  # admin or scheduler, if it is out for something other than the claim
    is_busy: bool = False
    is_empty: bool = False  # a listing of the jobs has proved it
    ends_at: Optional[int] = None  # when its last job must end. None if the jobs were not listed, or one has no limit
    boot_at: Optional[int] = None
    reason: Optional[str] = None


class Order(NamedTuple):
    machine: str
    action: str  # drain, resume, repair or release. A repair also clears errors, and a drain also removes a hold
    reason: str = ""
    former_reason: Optional[str] = None
    force: bool = False
    hold: Optional[str] = None  # the hold to make before a resume, or that a drain or a release may remove
    user: Optional[str] = None  # whose test job that hold lets in


def read_machine(row: records.Data) -> MachineView:
    """A machine's view from JSON, in which a claim is a list."""
    found = {key: claims.Claim(*row[key]) for key in ("claim", "hold") if row[key]}
    return MachineView(**row)._replace(claim=found.get("claim"), hold=found.get("hold"))
