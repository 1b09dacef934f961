# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that only Grid Engine has."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  resources:
    description:
      - Grid Engine only. Choose the queue instances that offer these resources, as C(qstat -l).
      - A mapping, or a list of C(name=value). An unknown resource is an error.
    type: raw
  parallel_environments:
    description: Grid Engine only. Choose the queue instances that have one of these, as C(qstat -pe).
    type: list
    elements: str
  queue_users:
    description: Grid Engine only. Choose the queue instances that these users may use, as C(qstat -U).
    type: list
    elements: str
  queue_states:
    description: Grid Engine only. Choose the queue instances with one of the letters C(acdosuACDES), as C(qstat -qs).
    type: list
    elements: str
"""

    QUEUES = r"""
options:
  show_resources:
    description:
      - Grid Engine only. The resources to return with each instance, as C(qstat -F).
      - A list of names, or V(true) for all.
    type: raw
  explain:
    description:
      - Grid Engine only. The states whose reasons each instance carries, as C(qstat -explain).
      - Letters from C(aAcE). The default, and V(true), is all four.
    type: raw
  skip_empty:
    description: Grid Engine only. Leave out the instances in which no slot is used, as C(qstat -ne).
    type: bool
"""

    JOBS = r"""
options:
  native_states:
    description:
      - Grid Engine only. Choose jobs as C(qstat -s) does.
      - V(p), V(r), V(s), V(z), V(a), V(h), V(hu), V(ho), V(hs), V(hd), V(hj) or V(ha).
    type: list
    elements: str
  expand:
    description:
      - Grid Engine only. V(array) gives each pending array task a row, as C(qstat -g d).
      - V(pe) gives each slot of a parallel job a row, as C(qstat -g t). The job still counts once.
      - V(true) or a list does both.
    type: raw
"""
