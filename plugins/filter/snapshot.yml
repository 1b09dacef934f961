---
DOCUMENTATION:
  name: snapshot
  short_description: Take the snapshot out of a registered result
  version_added: 1.0.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - A task that failed, or whose host was unreachable, gives a snapshot in which C(scheduler.reachable) is false.
  positional: max_items
  options:
    _input:
      description: A registered result of M(hpc.scheduler.hpc_facts) or M(hpc.scheduler.hpc_diag).
      type: dict
      required: true
    max_items:
      description: The most rows to keep in any list, as for M(hpc.scheduler.hpc_facts). V(0) keeps all.
      type: int
      default: 0
      version_added: 1.1.0

EXAMPLES: |
  - name: Show why a query failed
    ansible.builtin.debug:
      msg: "{{ ({'unreachable': true, 'msg': 'No route'} | hpc.scheduler.snapshot).errors }}"

RETURN:
  _value:
    description: The snapshot, as in C(ansible_facts.hpc).
    type: dict
