---
# For the host that speaks for a cluster.
- name: Try other hosts while Ansible reaches none
  ansible.builtin.include_tasks: ask_next.yml
  loop: "{{ facts_fallbacks }}"
  loop_control:
    loop_var: health_check_fallback

- name: Drain the sick nodes, and resume those that have recovered
  hpc.scheduler._gate:
    step: heal
  delegate_to: "{{ facts_answer.asked_host }}"
  register: health_check_healing
  any_errors_fatal: true

- name: Submit the test job and follow it
  hpc.scheduler._cluster:
    step: call
    module: canary_job
    options: "{{ health_check_canary_options }}"
  delegate_to: "{{ facts_answer.asked_host }}"
  become: "{{ true if health_check_canary_user else omit }}"
  become_user: "{{ health_check_canary_user or omit }}"
  register: health_check_test_job
  ignore_unreachable: true
  ignore_errors: true
  when: health_check_canary | bool and not health_check_is_replayed

- name: Judge the cluster, and write its reports
  hpc.scheduler._gate:
    step: judge
  delegate_to: "{{ facts_answer.asked_host }}"
  register: facts_answer # noqa: var-naming[no-role-prefix] (the other role's)
