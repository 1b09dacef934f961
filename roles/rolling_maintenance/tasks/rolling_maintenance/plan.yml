---
# Nothing here changes the cluster, and any failure ends the play.
# Where the user's tasks have included the role's main.yml by mistake, only their own host fails.
- name: Check the variables # noqa: run-once[task]
  hpc.scheduler._maintenance:
    step: prepare
  register: rolling_maintenance_run
  run_once: "{{ rolling_maintenance_level_0 is not defined }}"

# Ansible's own parser finds wrong syntax and unknown modules. The tag keeps the skipped tasks out of the output.
- name: Load the tasks without running them # noqa: run-once[task]
  ansible.builtin.include_tasks:
    file: "{{ rolling_maintenance_file }}"
    apply:
      when: false
      tags: [never]
  loop: "{{ rolling_maintenance_run.files }}"
  loop_control:
    loop_var: rolling_maintenance_file
  run_once: true

- name: Ask the scheduler # noqa: run-once[task]
  hpc.scheduler._maintenance:
    step: read_layout
  delegate_to: "{{ rolling_maintenance_query_host }}"
  run_once: true

- name: Check the test job's options # noqa: run-once[task]
  hpc.scheduler._maintenance:
    step: check_test
  delegate_to: "{{ rolling_maintenance_query_host }}"
  become: "{{ true if rolling_maintenance_canary_user else omit }}"
  become_user: "{{ rolling_maintenance_canary_user or omit }}"
  when: rolling_maintenance_run.tests
  run_once: true

- name: Reach each host, and have it prove which node it is # noqa: run-once[task]
  hpc.scheduler._maintenance_host:
    step: connect
  when: rolling_maintenance_run.connects
  run_once: "{{ not rolling_maintenance_run.connects | default(false) }}"

- name: Make the plan # noqa: run-once[task]
  hpc.scheduler._maintenance:
    step: plan
  register: rolling_maintenance_plan
  run_once: true

- name: Show the plan # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ rolling_maintenance_plan.lines }}"
  run_once: true
