---
- name: Gather each cluster's facts
  ansible.builtin.import_role:
    name: hpc.scheduler.facts
    tasks_from: query
  vars:
    facts_expected_mounts: "{{ health_check_mounts }}" # noqa: var-naming[no-role-prefix] (the other role's)

- name: Look at each host
  hpc.scheduler.hpc_diag:
    gather_subset: [host, "!min", "!scheduler"]
    node_name: "{{ facts_member.node }}"
    policy:
      expect:
        mounts: "{{ health_check_mounts }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  register: health_check_look
  ignore_unreachable: true
  failed_when: false
  when: health_check_hosts | bool

- name: Judge once for each cluster
  when: inventory_hostname in facts_clusters
  block:
    - name: Run the test job
      ansible.builtin.include_tasks: canary.yml
      when: health_check_canary | bool

    - name: Judge the cluster
      ansible.builtin.set_fact:
        health_check_result: >-
          {{ facts_answer | hpc.scheduler.health(
               health_check_policy,
               hosts=(health_check_looks | combine(health_check_lost)) if health_check_hosts | bool else none,
               canary=health_check_test_job if health_check_canary | bool else none) }}
      any_errors_fatal: true

    - name: Write the reports
      ansible.builtin.import_tasks: reports.yml
      when: health_check_report_dir is truthy

    # Ansible's JSON output escapes a text's newlines, and its YAML output folds a list's lines.
    - name: Show the verdict
      ansible.builtin.debug:
        msg: "{{ health_check_text if health_check_output == 'yaml' else health_check_text.splitlines() }}"
      vars:
        health_check_text: >-
          {{ facts_snapshot | hpc.scheduler.health_report('text', health_check_result, facts_member.query_host) }}
        health_check_output: >-
          {{ lookup('ansible.builtin.config', 'result_format', plugin_type='callback', plugin_name='default') }}

- name: Give each host the verdict
  ansible.builtin.set_fact:
    health_check_result: "{{ health_check_result }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  loop: "{{ (facts_clusters[inventory_hostname] | default([]))[1:] | map(attribute='host') | list }}"

- name: Fail where the cluster is not healthy
  ansible.builtin.fail:
    msg: >-
      {{ health_check_result.status | upper }}:
      {{ health_check_result.findings | map(attribute='message') | first | default('no check ran') }}
  when: health_check_result.status in health_check_failing[health_check_fail_on]

- name: Fail where the scheduler does not have this host as available
  ansible.builtin.fail:
    msg: >-
      {{ facts_member.node }} is {{ health_check_node.state | default('not known to the scheduler') }}{{
         ': ' ~ health_check_node.reason if health_check_node.reason | default(none) else '' }}
  vars:
    health_check_node: "{{ ansible_facts.hpc.node or {} }}"
  when:
    - health_check_require_available | bool
    - not health_check_node.available | default(false)
