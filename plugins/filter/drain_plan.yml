---
DOCUMENTATION:
  name: drain_plan
  short_description: Decide which nodes the health gate drains and resumes
  version_added: 1.1.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - The role C(hpc.scheduler.health_check) uses this for C(health_check_drain). It changes nothing itself.
    - A node is drained for a critical host check, and resumed once its host is seen to pass.
  positional: looks, nodes, policy, max_percent
  options:
    _input:
      description: The result of M(hpc.scheduler.node_state) in check mode, for a resume of all nodes with the role's reasons.
      type: dict
      required: true
    looks:
      description: What M(hpc.scheduler.hpc_diag) returned on each host, by the name of its node.
      type: dict
      required: true
    nodes:
      description: The C(host_nodes) that M(hpc.scheduler.hpc_facts) returned for those names.
      type: dict
      required: true
    policy:
      description: The policy, as for M(hpc.scheduler.hpc_diag).
      type: dict
      required: true
    max_percent:
      description: The most nodes to hold out of service, as a percentage of those that are not out for other reasons.
      type: float
      required: true

EXAMPLES: |
  - name: Show that a drained node stays out while its host can't be reached
    ansible.builtin.debug:
      msg: "{{ survey | hpc.scheduler.drain_plan({'n1': {'unreachable': true}}, {}, {}, 25) }}"
    vars:
      survey: {changed_nodes: [n1], unchanged_nodes: [n2, n3, n4], left_alone: []}

RETURN:
  _value:
    description:
      - C(steps) holds the C(nodes), C(state) and C(reason) for each call of M(hpc.scheduler.node_state).
      - C(over_limit) lists the sick nodes that stay in service because of the limit.
      - C(notes) has a sentence for those, and one for the nodes that stay drained because they could not be judged.
    type: dict
