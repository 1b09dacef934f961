---
- name: Close the last batch
  ansible.builtin.import_tasks: rolling_maintenance/close.yml

- name: Ask the scheduler whether any of our nodes is still out # noqa: run-once[task]
  hpc.scheduler.node_state:
    nodes: "*"
    state: resumed
    reason: "{{ rolling_maintenance_own_reason }}"
    former_reasons: "{{ rolling_maintenance_former_reasons }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  check_mode: true
  diff: false
  changed_when: false
  register: rolling_maintenance_survey
  delegate_to: "{{ rolling_maintenance_query_host }}"
  run_once: true
  ignore_errors: true
  ignore_unreachable: true

- name: Make up the account # noqa: run-once[task]
  ansible.builtin.set_fact:
    rolling_maintenance_result: >-
      {{ rolling_maintenance_plan | hpc.scheduler.maintenance_report(rolling_maintenance_outcomes, rolling_maintenance_survey) }}
  run_once: true

- name: Show the account # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ rolling_maintenance_result.lines }}"
  run_once: true

- name: Fail unless every node is done or left alone # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "The maintenance is not complete. {{ rolling_maintenance_result.lines | reject('match', 'Done|Left') | join('; ') }}"
  when: not rolling_maintenance_result.succeeded
  run_once: true
  ignore_errors: false
