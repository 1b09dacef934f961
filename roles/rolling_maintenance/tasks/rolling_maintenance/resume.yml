---
- name: Go on to the check
  ansible.builtin.set_fact:
    rolling_maintenance_progress: "{{ rolling_maintenance_progress | combine({'step': 'check'}) }}"

- name: Look at the host until it passes its checks
  hpc.scheduler.hpc_diag:
    gather_subset: [min]
    node_name: "{{ rolling_maintenance_node }}"
    policy:
      expect:
        mounts: "{{ rolling_maintenance_policy.expect.mounts | default([], true) }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  register: rolling_maintenance_look
  until: rolling_maintenance_look | hpc.scheduler.host_faults(rolling_maintenance_policy) | length == 0
  retries: "{{ [rolling_maintenance_return_timeout | int // rolling_maintenance_sleep | int, 1] | max }}"
  delay: "{{ rolling_maintenance_sleep | int }}"
  ignore_errors: true

- name: Fail where it does not
  ansible.builtin.fail:
    msg: "{{ rolling_maintenance_faults | join('; ') }}"
  vars:
    rolling_maintenance_faults: "{{ rolling_maintenance_look | hpc.scheduler.host_faults(rolling_maintenance_policy) }}"
  when: rolling_maintenance_faults | length > 0

- name: Go on to the resume
  ansible.builtin.set_fact:
    rolling_maintenance_progress: "{{ rolling_maintenance_progress | combine({'step': 'resume'}) }}"

- name: Resume the nodes # noqa: run-once[task]
  hpc.scheduler.node_state:
    nodes: "{{ rolling_maintenance_peers }}"
    state: resumed
    reason: "{{ rolling_maintenance_own_reason }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  register: rolling_maintenance_resumed
  delegate_to: "{{ rolling_maintenance_query_host }}"
  run_once: true
  ignore_errors: true
  ignore_unreachable: true

- name: Fail where the node was not resumed
  ansible.builtin.fail:
    msg: "{{ rolling_maintenance_resumed.msg }}"
  when: rolling_maintenance_node in rolling_maintenance_resumed.failed_nodes | default([rolling_maintenance_node])

- name: Prove that the node is back
  ansible.builtin.include_tasks:
    file: >-
      {{ 'rolling_maintenance/taken_over.yml'
         if rolling_maintenance_node in rolling_maintenance_resumed.left_alone | map(attribute='name')
         else 'rolling_maintenance/prove.yml' }}
