---
# A task that runs once must not fail, since that would end the play. Each host then looks for its node in the result.
- name: Reach the host before its node is drained, and gather facts for the tasks
  ansible.builtin.setup:
    gather_subset: [min]
  register: rolling_maintenance_reached
  ignore_unreachable: true

- name: Fail where the host can't be reached
  ansible.builtin.fail:
    msg: "{{ rolling_maintenance_reached.msg }}"
  when: rolling_maintenance_reached is unreachable

- name: Go on to the drain
  ansible.builtin.set_fact:
    rolling_maintenance_progress: "{{ rolling_maintenance_progress | combine({'step': 'drain', 'taken': true}) }}"

- name: Drain the nodes # noqa: run-once[task]
  hpc.scheduler.node_state:
    nodes: "{{ rolling_maintenance_peers }}"
    state: drained
    reason: "{{ rolling_maintenance_own_reason }}"
    former_reasons: "{{ rolling_maintenance_former_reasons }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  register: rolling_maintenance_drained
  delegate_to: "{{ rolling_maintenance_query_host }}"
  run_once: true
  ignore_errors: true
  ignore_unreachable: true

- name: Fail where the node was not drained
  ansible.builtin.fail:
    msg: "{{ rolling_maintenance_drained.msg }}"
  when: rolling_maintenance_node in rolling_maintenance_drained.failed_nodes | default([rolling_maintenance_node])

- name: Go on to the wait
  ansible.builtin.set_fact:
    rolling_maintenance_progress: "{{ rolling_maintenance_progress | combine({'step': 'wait'}) }}"

- name: Wait until the nodes' jobs have ended # noqa: run-once[task]
  hpc.scheduler.scheduler_wait:
    nodes: "{{ rolling_maintenance_held }}"
    empty: true
    wait_timeout: "{{ rolling_maintenance_drain_timeout }}"
    sleep: "{{ rolling_maintenance_sleep }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  register: rolling_maintenance_emptied
  when: rolling_maintenance_held | length > 0
  delegate_to: "{{ rolling_maintenance_query_host }}"
  run_once: true
  ignore_errors: true
  ignore_unreachable: true

- name: Fail where the node still has jobs
  hpc.scheduler.scheduler_wait:
    nodes: ["{{ rolling_maintenance_node }}"]
    empty: true
    wait_timeout: 0
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  delegate_to: "{{ rolling_maintenance_query_host }}"
  when: rolling_maintenance_node in rolling_maintenance_held and not rolling_maintenance_emptied.satisfied | default(false)

- name: See whether someone has taken over or resumed a node meanwhile # noqa: run-once[task]
  hpc.scheduler.node_state:
    nodes: "{{ rolling_maintenance_hosts | map('extract', rolling_maintenance_plan.nodes) | list }}"
    state: drained
    reason: "{{ rolling_maintenance_own_reason }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  check_mode: true
  diff: false
  changed_when: false
  register: rolling_maintenance_owned
  delegate_to: "{{ rolling_maintenance_query_host }}"
  run_once: true
  ignore_errors: true
  ignore_unreachable: true

- name: Fail where that is not known
  ansible.builtin.fail:
    msg: "{{ rolling_maintenance_owned.msg }}"
  when: rolling_maintenance_owned.unchanged_nodes is not defined

- name: Leave the node alone if it is not ours
  ansible.builtin.set_fact:
    rolling_maintenance_progress: >-
      {{ rolling_maintenance_progress | combine({'outcome': 'left_alone', 'message': rolling_maintenance_cause}) }}
  vars:
    rolling_maintenance_row: "{{ rolling_maintenance_owned.left_alone | selectattr('name', 'eq', rolling_maintenance_node) | list }}"
    rolling_maintenance_cause: >-
      {{ [rolling_maintenance_row[0].state, rolling_maintenance_row[0].reason] | select | join(': ')
         if rolling_maintenance_row else 'someone else returned it to service before the work began' }}
  when: rolling_maintenance_node not in rolling_maintenance_held | intersect(rolling_maintenance_owned.unchanged_nodes)
