# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The policy, which adjusts the health checks."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  policy:
    description:
      - A mapping that adjusts the health checks to your site. The file C(docs/checks.md) lists the checks.
      - A mistyped key or check id is an error that suggests the nearest name.
    type: raw
    suboptions:
      thresholds:
        description:
          - "For each check id, the thresholds to change, such as C({nodes_unavailable: {warning: 0.05}})."
          - Every check that has a C(warning) threshold also takes C(critical). Null turns either of them off.
        type: dict
      skip:
        description: The ids of checks to leave out. Those of other schedulers are allowed too.
        type: list
        elements: str
      expect:
        description: What the cluster must have. The check C(expectations) is critical if something is missing.
        type: dict
        suboptions:
          nodes:
            description: The least number of nodes, or a hostlist of the nodes that must exist.
            type: raw
          cpus:
            description: The least number of CPUs.
            type: raw
          gpus:
            description: The least number of GPUs.
            type: raw
          queues:
            description: The names of the queues that must exist.
            type: list
            elements: str
          version:
            description: The scheduler's version or its first parts, in quotes. V(24.11) matches 24.11.5.
            type: raw
          mounts:
            description: Up to 50 paths that must be mounted on the host. The check C(host_mounts) judges them.
            type: list
            elements: str
            version_added: 1.1.0
      waivers:
        description:
          - Known problems that must not count. They appear under C(health.waived) instead.
          - A waiver applies only if all of its keys match. An empty value matches nothing.
        type: list
        elements: dict
        suboptions:
          check:
            description: The id of the check to waive.
            type: str
          nodes:
            description: The nodes to waive, as names, hostlists or globs.
            type: list
            elements: str
          queues:
            description: The queues to waive, as names or globs.
            type: list
            elements: str
          reason:
            description: A regular expression that the reason of a node or queue must match.
            type: raw
          expires:
            description: The date or time at which the waiver ends, such as V(2030-01-31).
            type: raw
          comment:
            description: Why the problem is waived. Reports show it.
            type: str
      host_commands:
        description:
          - Up to 20 commands that the host runs side by side. The check C(host_command) reports each that fails. They
            are not run in check mode.
          - C(name) is required, and names the command in findings.
          - C(command) is required, and is a line of text or a list of words. No shell sees it unless C(shell) is true.
          - C(timeout) is the most seconds that it may take. The default is 30.
          - C(severity) is V(warning), which is the default, or V(critical).
        type: list
        elements: dict
        version_added: 1.2.0
      custom:
        description:
          - Your own checks. Only the role C(health_check) and the filter C(health) can judge them, because they run on
            the Ansible controller. A module reports them as unknown.
          - C(name) is required, and is the id of your check. No other check may have it.
          - C(expression) is required, and is a JMESPath expression on the facts that is true while all is well.
          - C(severity) is the status of the finding when the expression is false. It is V(warning), which is the
            default, or V(critical).
          - C(message) is what the finding says. By default it quotes the expression.
          - C(advice) is what the finding tells the reader to do.
        type: list
        elements: dict
"""
