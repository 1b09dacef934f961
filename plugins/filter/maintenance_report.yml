---
DOCUMENTATION:
  name: maintenance_report
  short_description: Give the final account of a rolling maintenance
  version_added: 1.1.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - The role C(hpc.scheduler.rolling_maintenance) uses this to make C(rolling_maintenance_result).
  positional: outcomes, survey
  options:
    _input:
      description: The result of P(hpc.scheduler.maintenance_plan#filter).
      type: dict
      required: true
    outcomes:
      description: The C(outcome), the last C(step) and a C(message) for each host that was started, by host.
      type: dict
      required: true
    survey:
      description: The result of M(hpc.scheduler.node_state) in check mode, for a resume of all nodes with the role's reasons.
      type: dict
      required: true

EXAMPLES: |
  - name: Show the account of one node that is done
    ansible.builtin.debug:
      msg: "{{ (plan | hpc.scheduler.maintenance_report({'n1': {'outcome': 'done'}}, survey)).lines }}"
    vars:
      survey: {changed_nodes: [], unchanged_nodes: [n1], left_alone: []}
      plan: "{{ survey | hpc.scheduler.maintenance_plan({'n1': ''}) }}"

RETURN:
  _value:
    description:
      - C(done), C(left_alone), C(failed) and C(not_started) are lists of hosts, and C(causes) says why for each.
      - C(still_drained) lists the cluster's nodes that have one of the role's reasons. It is null if that is not known.
      - C(succeeded) is true if no host failed or was not started, and no such node is left.
      - C(lines) is the account as text.
    type: dict
