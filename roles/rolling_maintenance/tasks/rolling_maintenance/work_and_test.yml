---
- name: Work on the empty nodes
  ansible.builtin.import_tasks: rolling_maintenance/work.yml

- name: Open the nodes to the test job # noqa: run-once[task]
  hpc.scheduler._maintenance:
    step: open
  delegate_to: "{{ rolling_maintenance_query_host }}"
  run_once: true

- name: Run the test job
  hpc.scheduler._maintenance:
    step: test
  delegate_to: "{{ rolling_maintenance_query_host }}"
  become: "{{ true if rolling_maintenance_canary_user else omit }}"
  become_user: "{{ rolling_maintenance_canary_user or omit }}"
