#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: hpc_diag
short_description: Diagnose an HPC cluster and judge its health
version_added: 1.0.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Returns the scheduler's diagnostics, a summary of queues, nodes and jobs, and a health verdict.
  - So that it reads well in a terminal, it returns RV(config) and RV(node) only when O(gather_subset) has their names
    or V(all),
    and five rows of each table in RV(diag) unless O(max_items=0).
  - What is not known is null, never 0. Times are epoch seconds.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.source.snapshot
options:
  policy:
    description:
      - Adjusts the checks, with the keys C(thresholds), C(skip), C(expect) and C(waivers).
      - C(custom) checks are judged on the controller, so here they are unknown. Use the role C(health_check) for them.
    type: dict
  fail_on:
    description: Fail the task from this status on. V(critical) also fails on V(unknown).
    type: str
    default: never
    choices: [never, warning, unknown, critical]
  brief:
    description: Return only RV(msg), RV(verdict) and the C(status) of RV(health), so that the result fits on a screen.
    type: bool
    default: false
    version_added: 1.1.0
seealso:
  - module: hpc.scheduler.hpc_facts
"""

EXAMPLES = r"""
- name: Diagnose the cluster
  hpc.scheduler.hpc_diag:
  register: cluster

- name: Stop unless the controller answers and at least two nodes exist
  hpc.scheduler.hpc_diag:
    gather_subset: [nodes]
    fail_on: critical
    policy:
      expect:
        nodes: 2
      thresholds:
        nodes_unavailable:
          critical: 0.9
"""

RETURN = r"""
msg:
  description: The verdict in one line.
  returned: always
  type: str
  sample: "CRITICAL: test (slurm 24.11.5): 2 of 5 nodes are unavailable: n[3-4] (power)"
verdict:
  description:
    - The verdict for people, as lines. It has the status, each finding with its advice, and the counts.
    - Ansible sorts the keys of a result, so it is the last thing on the screen.
  returned: success
  type: list
  elements: str
  version_added: 1.1.0
health:
  description: The verdict.
  returned: success
  type: dict
  contains:
    status: {description: "The worst of ok, warning, unknown and critical.", type: str}
    passed: {description: Ids of the checks that found nothing., type: list, elements: str}
    skipped: {description: Ids of the checks that don't apply or were not asked for., type: list, elements: str}
    findings:
      description: Worst first, each with check, status, value, threshold, message, advice and hostlist.
      type: list
      elements: dict
    notes:
      description: What in the policy may not be as you meant it, such as a waiver that has expired.
      type: list
      elements: str
    waived: {description: "What waivers held back, with their expires_at and comment.", type: list, elements: dict}
schema: {description: The version of this layout., returned: success, type: int}
collected_at: {description: When the snapshot was taken., returned: success, type: int}
gathered: {description: The sections that were asked for., returned: success, type: list, elements: str}
errors:
  description:
    - For each section that could not be read, C(kind) and C(message).
    - The kinds are timeout, unreachable, auth, permission, config, parse and absent.
  returned: success
  type: dict
scheduler:
  description: Which scheduler this is, and whether it answers.
  returned: success
  type: dict
  contains:
    type: {description: Its name in O(scheduler)., type: str}
    version: {description: Its version., type: str}
    cluster: {description: "The cluster's, cell's or server's name.", type: str}
    backend: {description: How it was asked., type: str}
    reachable: {description: Whether a controller answered the probe., type: bool}
    scheduling: {description: Whether it starts jobs., type: bool}
    controllers: {description: Each with C(host) and C(up)., type: list, elements: dict}
    partial_view: {description: Whether it hides other users' jobs from this user., type: bool}
diag: {description: "The scheduler's diagnostics, in its own names and units.", returned: success, type: dict}
config: {description: "The scheduler's settings, typed.", returned: when named, type: dict}
queues:
  description: By name, the records of M(hpc.scheduler.queue_info) without C(name), C(hostlist) and C(instances).
  returned: success
  type: dict
nodes:
  description: The nodes, each counted once.
  returned: success
  type: dict
  contains:
    total: {description: Their number., type: int}
    hostlist: {description: Their names., type: str}
    by_state: {description: Their number in each state., type: dict}
    cpus: {description: C(total) and C(used)., type: dict}
    gpus: {description: "C(total), C(used) and the same C(by_type).", type: dict}
    unavailable:
      description:
        - Those that need a person, grouped, with hostlist, count, state, reason, reason_by and reason_at.
        - Where nodes are parts of a machine, C(parts) gives their hostlist under the name of that machine.
      type: list
      elements: dict
    unavailable_count: {description: The number of such groups., type: int}
    versions: {description: "The node daemons' versions, with version, hostlist and count.", type: list, elements: dict}
    versions_count: {description: The number of versions., type: int}
jobs:
  description: The jobs. Each array task counts once.
  returned: success
  type: dict
  contains:
    counts: {description: "Their number in each of the nine states, C(unknown) and C(total).", type: dict}
    pending_reasons: {description: "Why they wait, with reason, count and an example id.", type: list, elements: dict}
    pending_reasons_count: {description: The number of reasons., type: int}
    oldest_queued_s: {description: The longest wait of a queued job since it became eligible., type: int}
    oldest_exiting_s: {description: The longest time that a job has been exiting., type: int}
    exiting_untimed: {description: Whether a job is exiting and the scheduler does not tell since when., type: bool}
    eligible:
      description:
        - The queued jobs that are not deferred to a reservation and are not known to be unable ever to run.
        - It has their C(count), the number of their C(users), the longest wait as C(oldest_s), the commonest C(reason)
          and the id of an C(example).
      type: dict
    since_last_end_s:
      description: The seconds since a job last ended. It is null if the scheduler remembers none.
      type: int
    problems:
      description: C(count) and C(ids) for never_runnable, in_error, stuck_exiting, launch_failed and too_many_attempts.
      type: dict
    limit: {description: "The limit on all jobs, with setting, max and used. Null where there is none.", type: dict}
reservations:
  description: Each with name, hostlist, node_count, starts_at, ends_at and maintenance.
  returned: success
  type: list
  elements: dict
reservations_count: {description: The number of reservations., returned: success, type: int}
node: {description: "This host's record as in M(hpc.scheduler.node_info), or null.", returned: when named, type: dict}
host:
  description: What only this host can see. It is read even when the controller is dead.
  returned: success
  type: dict
  version_added: 1.1.0
  contains:
    name: {description: The short host name., type: str}
    roles: {description: "Its parts in the cluster, of controller and node.", type: list, elements: str}
    daemons:
      description: Its node daemons, each with name, node, error and a state of up, dead or hung.
      type: list
      elements: dict
    auth: {description: "The C(service) that makes credentials, and the C(error) if it fails.", type: dict}
    clock: {description: "C(offset_s) from the controller, and the C(limit_s) at which credentials fail.", type: dict}
    hardware:
      description: Its cpus, memory_bytes and missing_gpus, with the site's overridden and least_memory_share.
      type: dict
    config_matches: {description: Whether its copy of the configuration is the same as the controller's., type: bool}
    folders: {description: "The scheduler's, with purpose, path, state and free_bytes.", type: list, elements: dict}
    mounts: {description: "The expected mount points, each with path, state and error.", type: list, elements: dict}
    skipped: {description: "For each part that was not read, such as C(disk), the reason.", type: dict}
usage:
  description:
    - The running jobs' totals, as C(total) of M(hpc.scheduler.usage_info), with C(scaled_by).
    - C(quick_failures) lists the nodes on which jobs of the last hour failed within a minute.
    - C(has_accounting) is false where the site keeps no record of finished jobs.
  returned: success
  type: dict
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.diag import DIAG_SPEC, diagnose
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit


def main() -> None:
    run_and_exit(build_module(DIAG_SPEC), diagnose)


if __name__ == "__main__":
    main()
