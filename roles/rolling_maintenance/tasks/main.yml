---
# Ansible looks for what the user's tasks include in this folder first. So every other file is in a folder below it.
# A task that runs for each host costs a process for each, so one that has nothing to do runs only once.
- name: Check the inputs and make the plan
  ansible.builtin.import_tasks: rolling_maintenance/plan.yml
  any_errors_fatal: "{{ rolling_maintenance_level_0 is not defined }}"
  ignore_errors: false

- name: Work through the nodes # noqa: run-once[task]
  ansible.builtin.include_tasks: rolling_maintenance/step.yml
  when: not ansible_check_mode
  run_once: "{{ ansible_check_mode }}"

- name: Give the account
  ansible.builtin.import_tasks: rolling_maintenance/account.yml
  when: not ansible_check_mode
