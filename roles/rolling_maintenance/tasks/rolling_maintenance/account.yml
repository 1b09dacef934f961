---
- name: Finish the last nodes, and ask whether any is still drained # noqa: run-once[task]
  hpc.scheduler._maintenance:
    step: close
  delegate_to: "{{ rolling_maintenance_query_host }}"
  register: rolling_maintenance_closed
  run_once: true

- name: Make up the account # noqa: run-once[task]
  ansible.builtin.set_fact:
    rolling_maintenance_result: "{{ rolling_maintenance_closed.account }}"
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
