---
DOCUMENTATION:
  name: add_state_counts
  short_description: Add counts of jobs by state
  version_added: 1.0.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - Adds state by state. The total is the sum of the states.
  positional: _more
  options:
    _input:
      description: A count, or a list of counts.
      type: raw
      required: true
    _more:
      description: Further counts.
      type: dict

EXAMPLES: |
  - name: Add up all queues, where a job that waits in two counts twice
    ansible.builtin.debug:
      msg: "{{ ansible_facts.hpc.queues.values() | map(attribute='jobs') | hpc.scheduler.add_state_counts }}"

RETURN:
  _value:
    description: The number of jobs in each state, and their C(total).
    type: dict
