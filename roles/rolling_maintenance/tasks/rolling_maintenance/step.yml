---
# This file includes itself for ever smaller pools of hosts. plugin_utils/_maintenance/picker.py says why.
- name: Drain the next nodes, and wait until one is empty # noqa: run-once[task]
  hpc.scheduler._maintenance:
    step: pick
  delegate_to: "{{ rolling_maintenance_query_host }}"
  register: rolling_maintenance_pick
  run_once: true

# With `when`, each of the other hosts would print a line.
# For an import further in, Ansible reads the file's name again without any host's variables, hence the defaults.
- name: Go on with the chosen hosts
  ansible.builtin.include_tasks: >-
    {{ rolling_maintenance_pick.file if inventory_hostname | default('') in rolling_maintenance_pick.hosts | default([])
       else 'rolling_maintenance/nothing.yml' }}
  loop: "{{ rolling_maintenance_pick.steps if inventory_hostname in rolling_maintenance_pick.hosts else [0] }}"
  loop_control:
    loop_var: rolling_maintenance_level_{{ rolling_maintenance_pick.level }}
