---
- name: Wait until the node is in service
  hpc.scheduler.scheduler_wait:
    nodes: ["{{ rolling_maintenance_node }}"]
    node_states: [idle, mixed, allocated, reserved, powered_down]
    wait_timeout: "{{ rolling_maintenance_return_timeout }}"
    sleep: "{{ [rolling_maintenance_sleep | int, 2] | min }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  delegate_to: "{{ rolling_maintenance_query_host }}"

- name: Go on to the test job
  ansible.builtin.set_fact:
    rolling_maintenance_progress: "{{ rolling_maintenance_progress | combine({'step': 'canary'}) }}"
  when: rolling_maintenance_canary | bool

# On a busy cluster, waiting jobs fill the node as soon as it is back. That says nothing against it.
- name: Run a test job on the node
  hpc.scheduler.canary_job:
    nodes: ["{{ rolling_maintenance_node }}"]
    queues: "{{ rolling_maintenance_canary_options.queues | default(omit) }}"
    account: "{{ rolling_maintenance_canary_options.account | default(omit) }}"
    command: "{{ rolling_maintenance_canary_options.command | default(omit) }}"
    wait_timeout: "{{ rolling_maintenance_canary_options.wait_timeout | default(omit) }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  delegate_to: "{{ rolling_maintenance_query_host }}"
  become: "{{ true if rolling_maintenance_canary_user else omit }}"
  become_user: "{{ rolling_maintenance_canary_user or omit }}"
  register: rolling_maintenance_test
  failed_when: >-
    rolling_maintenance_test.jobs is not defined
    or rolling_maintenance_test.jobs | rejectattr('outcome', 'eq', 'success') | rejectattr('behind_others') | list | length > 0
  when: rolling_maintenance_canary | bool

- name: Count the node as done
  ansible.builtin.set_fact:
    rolling_maintenance_progress: >-
      {{ rolling_maintenance_progress | combine({
           'outcome': 'done',
           'message': 'no test job ran, because other jobs had filled the node'
                      if rolling_maintenance_test.jobs | default([]) | map(attribute='behind_others') is any else ''}) }}
