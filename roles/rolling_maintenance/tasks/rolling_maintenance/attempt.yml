---
# A node counts as failed until it is shown to be done. That also covers a host that Ansible loses on the way.
- name: Begin with the node
  ansible.builtin.set_fact:
    rolling_maintenance_progress:
      node: "{{ rolling_maintenance_node }}"
      step: connect
      taken: "{{ inventory_hostname in rolling_maintenance_plan.picked_up }}"
      outcome: failed
      message: Ansible lost its connection, or a task ended the play for this host

- name: Open the batch # noqa: run-once[task]
  ansible.builtin.set_fact:
    rolling_maintenance_open: "{{ rolling_maintenance_hosts }}"
  run_once: true

- name: Take the node through every step
  any_errors_fatal: false
  ignore_errors: false
  ignore_unreachable: false
  block:
    - name: Take the node out
      ansible.builtin.import_tasks: rolling_maintenance/drain.yml

    - name: Work on the node
      ansible.builtin.include_tasks: rolling_maintenance/work.yml
      when: rolling_maintenance_progress.outcome != 'left_alone'
  rescue:
    - name: Keep the cause
      ansible.builtin.set_fact:
        rolling_maintenance_progress: "{{ rolling_maintenance_progress | combine({'message': rolling_maintenance_cause}) }}"
      vars:
        rolling_maintenance_failure: >-
          {{ ansible_failed_result.results | default([]) | select('failed') | first | default(ansible_failed_result) }}
        rolling_maintenance_cause: >-
          {{ 'a task with no_log failed' if ansible_failed_result._ansible_no_log | default(false) or ansible_failed_task.no_log | default(false)
             else [rolling_maintenance_failure.msg | default(''), rolling_maintenance_failure.stderr | default('')]
                  | select | join(' ') or 'the task gave no reason' }}
