---
DOCUMENTATION:
  name: scale_usage
  short_description: Scale a job's usage as Grid Engine does
  version_added: 1.0.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - Multiplies each value by the factor of the same name, then adds O(previous) for C(cpu), C(io), C(iow),
      C(vmem), C(maxvmem) and C(mem), creating those that are missing.
  positional: scaling, previous
  options:
    _input:
      description: Usage values by name.
      type: dict
      required: true
    scaling:
      description: Factors by name. With null the usage comes back unchanged and O(previous) is not added. C({}) is
        a list with no factors.
      type: dict
    previous:
      description: The usage of earlier runs, which is not scaled again.
      type: dict
    carry_over:
      description: Further values to add from O(previous). Open Cluster Scheduler also adds C(rss) and C(maxrss).
      type: list
      elements: str
      version_added: 1.1.0

EXAMPLES: |
  - name: Show that 2 s at factor 10, after an earlier 18 s, make 38
    ansible.builtin.debug:
      msg: "{{ {'cpu': 2} | hpc.scheduler.scale_usage({'cpu': 10}, {'cpu': 18}) }}"

RETURN:
  _value:
    description: The scaled usage.
    type: dict
