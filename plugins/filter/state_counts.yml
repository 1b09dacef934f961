---
DOCUMENTATION:
  name: state_counts
  short_description: Count jobs by state
  version_added: 1.0.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - A row of pending array tasks counts as its C(task_count). A state that is not known counts as
      C(unknown).
  options:
    _input:
      description: Jobs from M(hpc.scheduler.job_info), or names of states.
      type: list
      elements: raw
      required: true

EXAMPLES: |
  - name: Count a running job and ten queued tasks
    ansible.builtin.debug:
      msg: "{{ [{'state': 'running'}, {'state': 'queued', 'task_count': 10}] | hpc.scheduler.state_counts }}"

RETURN:
  _value:
    description: The number of jobs in each state, and their C(total).
    type: dict
