---
DOCUMENTATION:
  name: maintenance_plan
  short_description: Divide a play's hosts into batches for maintenance
  version_added: 1.1.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - The role C(hpc.scheduler.rolling_maintenance) uses this. The nodes that it had left drained come first.
  positional: members, batch_size
  options:
    _input:
      description: The result of M(hpc.scheduler.node_state) in check mode, for a resume of all nodes with the role's reasons.
      type: dict
      required: true
    members:
      description: The name of each host's node, by host. An empty name stands for the host's own.
      type: dict
      required: true
    batch_size:
      description: A number of nodes, or a share such as V(10%).
      type: raw
      default: 1
    policy:
      description: The policy for the host checks. It is only checked for mistakes.
      type: dict
    asleep:
      description: The nodes that are powered down, and so are left alone.
      type: list
      elements: str
    lost:
      description: The hosts that have left the play, and so can't be maintained.
      type: list
      elements: str

EXAMPLES: |
  - name: Show the batches for three hosts
    ansible.builtin.debug:
      msg: "{{ (survey | hpc.scheduler.maintenance_plan({'n1': '', 'n2': '', 'n3': ''}, 2)).lines }}"
    vars:
      survey: {changed_nodes: [n3], unchanged_nodes: [n1, n2], left_alone: []}

RETURN:
  _value:
    description:
      - C(batches) holds lists of hosts, and C(batch_of) each host's place in it. C(nodes) gives each host's node.
      - C(picked_up) lists the hosts whose nodes an earlier run left drained.
      - C(outcomes) tells why each other host is in no batch, and C(lines) is the plan as text.
    type: dict
