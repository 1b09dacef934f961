---
# Ansible looks for what the user's tasks include in this folder first. So every other file is in a folder below it.
- name: Refuse to be included by the user's tasks
  ansible.builtin.fail:
    msg: The tasks include main.yml, which Ansible takes for the role's own file. Include yours by its full path.
  when: rolling_maintenance_batch is defined

- name: Check the inputs and make the plan
  ansible.builtin.import_tasks: rolling_maintenance/plan.yml
  any_errors_fatal: true
  ignore_errors: false

# Hosts that include a file with the same item run it together, and the files run one after the other.
# `throttle` keeps them in the order of the inventory, and is lifted again inside.
- name: Work through the batches
  when: not ansible_check_mode
  throttle: 1
  vars:
    rolling_maintenance_own_batch: >-
      {{ [rolling_maintenance_plan.batch_of[inventory_hostname]] if inventory_hostname in rolling_maintenance_plan.batch_of else [] }}
  block:
    - name: Take up the nodes that an earlier run left drained
      ansible.builtin.include_tasks:
        file: rolling_maintenance/batch.yml
        apply:
          throttle: 0
      loop: "{{ rolling_maintenance_own_batch if inventory_hostname in rolling_maintenance_plan.picked_up else [] }}"
      loop_control:
        loop_var: rolling_maintenance_batch

    - name: Take the other nodes
      ansible.builtin.include_tasks:
        file: rolling_maintenance/batch.yml
        apply:
          throttle: 0
      loop: "{{ [] if inventory_hostname in rolling_maintenance_plan.picked_up else rolling_maintenance_own_batch }}"
      loop_control:
        loop_var: rolling_maintenance_batch

- name: Give the account
  ansible.builtin.import_tasks: rolling_maintenance/report.yml
  when: not ansible_check_mode
