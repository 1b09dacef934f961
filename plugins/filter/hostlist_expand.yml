---
DOCUMENTATION:
  name: hostlist_expand
  short_description: Expand a hostlist into names
  version_added: 1.0.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - Takes Slurm's notation, with padding and several brackets. It refuses more than a million names.
  options:
    _input:
      description: A hostlist, or a list of them.
      type: raw
      required: true

EXAMPLES: |
  - name: List r1n08, r1n09, r1n10, r2n08 and so on
    ansible.builtin.debug:
      msg: "{{ 'r[1-2]n[08-10]' | hpc.scheduler.hostlist_expand }}"

RETURN:
  _value:
    description: The names, in the order written.
    type: list
    elements: str
