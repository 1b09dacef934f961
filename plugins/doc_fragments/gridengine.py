# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that only Grid Engine has."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  resources:
    description:
      - On Grid Engine, choose the queue instances that offer these resources, as C(qstat -l) does.
      - Give a mapping, or a list of C(name=value). An unknown resource is an error.
    type: raw
  parallel_environments:
    description:
      - On Grid Engine, choose the queue instances that have one of these parallel environments, as C(qstat -pe) does.
    type: list
    elements: str
  queue_users:
    description: On Grid Engine, choose the queue instances that these users may use, as C(qstat -U) does.
    type: list
    elements: str
  queue_states:
    description:
      - On Grid Engine, choose the queue instances with one of the letters C(acdosuACDES), as C(qstat -qs) does.
    type: list
    elements: str
"""

    QUEUES = r"""
options:
  show_resources:
    description:
      - On Grid Engine, the resources to return with each instance, as C(qstat -F) does.
      - Give a list of names, or V(true) for all.
    type: raw
  explain:
    description:
      - On Grid Engine, the states whose reasons each instance carries, as C(qstat -explain) does.
      - Give letters from C(aAcE). The default, and V(true), is all four.
    type: raw
  skip_empty:
    description: On Grid Engine, leave out the instances in which no slot is used, as C(qstat -ne) does.
    type: bool
"""

    JOBS = r"""
options:
  native_states:
    description:
      - On Grid Engine, choose jobs as C(qstat -s) does.
      - The states are V(p), V(r), V(s), V(z), V(a), V(h), V(hu), V(ho), V(hs), V(hd), V(hj) or V(ha).
    type: list
    elements: str
  expand:
    description:
      - On Grid Engine, V(array) gives each pending array task a row, as C(qstat -g d) does.
      - V(pe) gives each slot of a parallel job a row, as C(qstat -g t) does. The job still counts once.
      - V(true) or a list does both.
    type: raw
"""
