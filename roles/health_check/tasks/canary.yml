---
- name: Submit the test job and follow it
  hpc.scheduler.canary_job:
    queues: "{{ health_check_canary_options.queues | default(omit) }}"
    nodes: "{{ health_check_canary_options.nodes | default(omit) }}"
    account: "{{ health_check_canary_options.account | default(omit) }}"
    command: "{{ health_check_canary_options.command | default(omit) }}"
    wait_timeout: "{{ health_check_canary_options.wait_timeout | default(omit) }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    backend: "{{ facts_options.backend | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  delegate_to: "{{ facts_query_hosts[inventory_hostname] }}"
  become: "{{ true if health_check_canary_user else omit }}"
  become_user: "{{ health_check_canary_user or omit }}"
  register: health_check_test_job
  ignore_unreachable: true
  ignore_errors: true
