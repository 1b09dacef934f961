---
DOCUMENTATION:
  name: snapshot
  short_description: Take the snapshot out of a registered result
  version_added: 1.0.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - A task that failed, or whose host was unreachable, gives a snapshot in which C(scheduler.reachable) is false.
  options:
    _input:
      description: A registered result of M(hpc.scheduler.hpc_facts) or M(hpc.scheduler.hpc_diag).
      type: dict
      required: true

EXAMPLES: |
  - name: Show why a query failed
    ansible.builtin.debug:
      msg: "{{ ({'unreachable': true, 'msg': 'No route'} | hpc.scheduler.snapshot).errors }}"

RETURN:
  _value:
    description: The snapshot, as in C(ansible_facts.hpc).
    type: dict
