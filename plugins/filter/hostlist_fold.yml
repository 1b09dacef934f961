---
DOCUMENTATION:
  name: hostlist_fold
  short_description: Fold names into a hostlist
  version_added: 1.0.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - Sorts the names, drops repeats, and folds on each name's last number.
  options:
    _input:
      description: Names or hostlists.
      type: raw
      required: true

EXAMPLES: |
  - name: Show n[1-3,10]
    ansible.builtin.debug:
      msg: "{{ ['n10', 'n1', 'n2', 'n3'] | hpc.scheduler.hostlist_fold }}"

RETURN:
  _value:
    description: The hostlist.
    type: str
