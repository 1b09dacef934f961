---
# The first host of each cluster speaks for it. With one cluster, that is the host on which `run_once` runs.
- name: Group the hosts by cluster # noqa: run-once[task] (the grouping is the same for all)
  hpc.scheduler._cluster:
    step: group
    variables: "{{ facts_member_variables | default([]) }}"
  register: facts_grouping
  # Ansible reads this keyword before it forks. The filter makes it load its filters there, once for all hosts.
  run_once: "{{ true | bool }}"
