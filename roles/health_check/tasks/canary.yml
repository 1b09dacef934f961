---
- name: Submit the test job and follow it
  hpc.scheduler._cluster:
    step: call
    module: canary_job
    options: "{{ health_check_canary_options }}"
  delegate_to: "{{ facts_asked_host }}"
  become: "{{ true if health_check_canary_user else omit }}"
  become_user: "{{ health_check_canary_user or omit }}"
  register: health_check_test_job
  ignore_unreachable: true
  ignore_errors: true
