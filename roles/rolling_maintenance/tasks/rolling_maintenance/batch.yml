---
- name: Close the batch before this one
  ansible.builtin.import_tasks: rolling_maintenance/close.yml

- name: Start the batch, unless too many nodes have failed
  ansible.builtin.include_tasks: rolling_maintenance/attempt.yml
  when: rolling_maintenance_failures | int <= rolling_maintenance_max_failures | int
