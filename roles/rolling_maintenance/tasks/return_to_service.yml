---
# For the playbook return_to_service.
- name: Ask the scheduler # noqa: run-once[task]
  hpc.scheduler._return:
    step: lay_out
  delegate_to: "{{ return_to_service_query_host }}"
  register: return_to_service_layout # noqa: var-naming[no-role-prefix] (the playbook's)
  run_once: true

- name: Check the test job's options # noqa: run-once[task]
  hpc.scheduler._return:
    step: check_test
  delegate_to: "{{ return_to_service_query_host }}"
  become: "{{ true if rolling_maintenance_canary_user else omit }}"
  become_user: "{{ rolling_maintenance_canary_user or omit }}"
  when: return_to_service_host.is_tested
  run_once: true

- name: Check the host
  hpc.scheduler._return:
    step: advance
    to: check
    case: "{{ return_to_service_layout.cases[inventory_hostname] }}"
  register: return_to_service_step # noqa: var-naming[no-role-prefix] (the playbook's)

- name: Resume the node
  hpc.scheduler._return:
    step: advance
    to: resume
    case: "{{ return_to_service_step.case }}"
  delegate_to: "{{ return_to_service_query_host }}"
  register: return_to_service_step # noqa: var-naming[no-role-prefix] (the playbook's)

- name: Run the test job
  hpc.scheduler._return:
    step: advance
    to: test
    case: "{{ return_to_service_step.case }}"
  delegate_to: "{{ return_to_service_query_host }}"
  become: "{{ true if rolling_maintenance_canary_user else omit }}"
  become_user: "{{ rolling_maintenance_canary_user or omit }}"
  register: return_to_service_step # noqa: var-naming[no-role-prefix] (the playbook's)

- name: Give the node to the users, or take it out again
  hpc.scheduler._return:
    step: advance
    to: close
    case: "{{ return_to_service_step.case }}"
  delegate_to: "{{ return_to_service_query_host }}"
  register: return_to_service_step # noqa: var-naming[no-role-prefix] (the playbook's)

- name: Make up the account # noqa: run-once[task]
  hpc.scheduler._return:
    step: account
  register: return_to_service_closed # noqa: var-naming[no-role-prefix] (the playbook's)
  run_once: true

- name: Show the account, and fail if a node has stayed out # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ return_to_service_closed.account.lines }}"
  failed_when: return_to_service_closed.account.failed is truthy
  run_once: true
