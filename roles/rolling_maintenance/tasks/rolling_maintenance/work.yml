---
- name: Go on to the tasks
  ansible.builtin.set_fact:
    rolling_maintenance_progress: "{{ rolling_maintenance_progress | combine({'step': 'tasks'}) }}"

- name: Note when the nodes last booted # noqa: run-once[task]
  hpc.scheduler.node_info:
    names: "{{ rolling_maintenance_peers }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  register: rolling_maintenance_before
  delegate_to: "{{ rolling_maintenance_query_host }}"
  run_once: true
  ignore_errors: true
  ignore_unreachable: true

- name: Fail where that is not known
  ansible.builtin.fail:
    msg: "{{ rolling_maintenance_before.msg }}"
  when: rolling_maintenance_before.nodes is not defined

- name: Run the tasks
  ansible.builtin.include_tasks: "{{ rolling_maintenance_file }}"
  when: rolling_maintenance_tasks is truthy

- name: Run their handlers while the node is out
  ansible.builtin.meta: flush_handlers

- name: Reboot the node
  ansible.builtin.import_tasks: rolling_maintenance/reboot.yml

- name: Return the node to service
  ansible.builtin.import_tasks: rolling_maintenance/resume.yml
