---
# Every task that runs for each host costs a process for each. `run_once` holds wherever all hosts would do the same.
# Ansible reads it even when the whole role is skipped, so it must not need what an earlier task has set.
- name: Find the clusters
  ansible.builtin.import_role:
    name: hpc.scheduler.facts
    tasks_from: clusters
  vars:
    facts_member_variables: # noqa: var-naming[no-role-prefix] (the other role's, which puts them into facts_clusters)
      - health_check_hosts
      - health_check_drain
      - health_check_require_available
      - health_check_fail_on

- name: Note what any host asks for # noqa: run-once[task]
  ansible.builtin.set_fact:
    health_check_any_hosts: "{{ health_check_members | map(attribute='health_check_hosts') | map('bool') is any }}"
    health_check_any_drain: "{{ health_check_members | map(attribute='health_check_drain') | map('bool') is any }}"
  vars:
    health_check_members: "{{ facts_clusters.values() | list | flatten(1) }}"
  run_once: true

- name: Check each host # noqa: run-once[task]
  hpc.scheduler._cluster:
    step: call
    module: host_info
    options:
      node_name: "{{ facts_node_names[inventory_hostname] }}"
      policy:
        expect:
          mounts: "{{ health_check_mounts }}"
        host_commands: "{{ health_check_policy.host_commands | default([], true) }}"
  register: health_check_host
  ignore_unreachable: true
  failed_when: false
  when: (health_check_hosts | bool or health_check_drain | bool) and not health_check_is_replayed
  run_once: "{{ not (health_check_any_hosts | default(false) or health_check_any_drain | default(false)) }}"

- name: Judge once for each cluster # noqa: run-once[task]
  ansible.builtin.include_tasks: cluster.yml
  when: inventory_hostname in facts_speakers
  run_once: "{{ facts_one_cluster | default(true) }}"

- name: Give every host the facts
  ansible.builtin.import_role:
    name: hpc.scheduler.facts
    tasks_from: share

- name: Collect the verdicts # noqa: run-once[task]
  ansible.builtin.set_fact:
    health_check_outcomes: "{{ dict(health_check_of_speakers | map(attribute='query_host') | zip(health_check_of_speakers)) }}"
  vars:
    health_check_of_speakers: "{{ facts_speakers | map('extract', hostvars, 'health_check_outcome') | list }}"
  run_once: true

- name: Give each host the verdict # noqa: run-once[task]
  ansible.builtin.set_fact:
    health_check_result: "{{ health_check_outcomes[facts_query_hosts[inventory_hostname]].result }}"
  run_once: "{{ facts_one_cluster | default(true) }}"

# Ansible's JSON output escapes a text's newlines, and its YAML output folds a list's lines.
- name: Show the verdict # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ health_check_text if health_check_output == 'yaml' else health_check_text.splitlines() }}"
  vars:
    health_check_text: "{{ health_check_outcomes.values() | map(attribute='text') | join }}"
    health_check_output: >-
      {{ lookup('ansible.builtin.config', 'result_format', plugin_type='callback', plugin_name='default') }}
  run_once: true

- name: Fail where the cluster is not healthy, or this host is not available # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ health_check_refusal }}"
  when: health_check_refusal is truthy
  run_once: "{{ health_check_outcomes is not defined or not health_check_may_fail }}"
