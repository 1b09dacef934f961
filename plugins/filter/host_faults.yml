---
DOCUMENTATION:
  name: host_faults
  short_description: List what makes a host unfit for jobs
  version_added: 1.1.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - Judges the host checks alone, so the rest of the cluster does not count. A warning is no fault.
    - A host that could not be looked at has the fault C(host_unreachable).
    - A waiver for the reason of the node's drain does not apply, since it would hide every fault of a drained node.
  positional: policy
  options:
    _input:
      description: The registered result of M(hpc.scheduler.hpc_diag) on that host, also of a task that failed.
      type: dict
      required: true
    policy:
      description: The policy, as for M(hpc.scheduler.hpc_diag).
      type: dict

EXAMPLES: |
  - name: Look at this host
    hpc.scheduler.hpc_diag:
      gather_subset: [min]
    register: look

  - name: Show its faults
    ansible.builtin.debug:
      msg: "{{ look | hpc.scheduler.host_faults }}"

RETURN:
  _value:
    description: One sentence for each fault, after the id of its check. The list is empty for a host that is fit.
    type: list
    elements: str
