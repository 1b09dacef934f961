---
# Every task that runs for each host costs a process for each. `run_once` holds wherever all hosts would do the same.
# Ansible reads it even when the whole role is skipped, so it must not need what an earlier task has set.
- name: Find the clusters
  ansible.builtin.import_role:
    name: hpc.scheduler.facts
    tasks_from: clusters
  vars:
    facts_member_variables: # noqa: var-naming[no-role-prefix] (the other role's)
      - health_check_hosts
      - health_check_drain
      - health_check_require_available
      - health_check_fail_on

- name: Check each host # noqa: run-once[task]
  hpc.scheduler._cluster:
    step: call
    module: host_info
    options:
      node_name: "{{ hpc_node_name | default(inventory_hostname, true) }}"
      policy:
        expect:
          mounts: "{{ health_check_mounts }}"
        host_commands: "{{ health_check_policy.host_commands | default([], true) }}"
  register: health_check_host
  ignore_unreachable: true
  failed_when: false
  when: (health_check_hosts | bool or health_check_drain | bool) and not health_check_is_replayed
  run_once: "{{ facts_grouping.any | default([]) | intersect(['health_check_hosts', 'health_check_drain']) == [] }}"

- name: Ask and judge once for each cluster # noqa: run-once[task]
  hpc.scheduler._gate:
    step: ask_and_judge
  delegate_to: "{{ facts_query_host }}"
  register: facts_answer # noqa: var-naming[no-role-prefix] (the other role's)
  when: inventory_hostname in facts_grouping.query_hosts
  run_once: "{{ facts_one_cluster }}"

- name: Do what must come before the verdict # noqa: run-once[task]
  ansible.builtin.include_tasks: before_the_verdict.yml
  when: inventory_hostname in facts_grouping.query_hosts and facts_answer.is_judged is not defined
  run_once: "{{ facts_one_cluster }}"

- name: Give every host the facts
  ansible.builtin.import_role:
    name: hpc.scheduler.facts
    tasks_from: share

- name: Give each host the verdict # noqa: run-once[task]
  ansible.builtin.set_fact:
    health_check_result: "{{ health_check_own_answer.verdict | from_json }}"
  run_once: "{{ facts_one_cluster }}"

# Ansible's JSON output escapes a text's newlines, and its YAML output folds a list's lines.
- name: Show the verdict # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ health_check_text if health_check_output == 'yaml' else health_check_text.splitlines() }}"
  vars:
    health_check_text: "{{ facts_answers | map(attribute='text') | join }}"
    health_check_output: >-
      {{ lookup('ansible.builtin.config', 'result_format', plugin_type='callback', plugin_name='default') }}
  run_once: true

- name: Fail where the cluster is not healthy, or this host is not available # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ health_check_refusal }}"
  when: health_check_refusal is truthy
  run_once: "{{ facts_answers | map(attribute='fates') | flatten | unique | list | length < 2 }}"
