---
health_check_extensions:
  junit: xml
  json: json
  markdown: md
  prometheus: prom
  html: html
health_check_failing:
  never: []
  warning: [warning, unknown, critical]
  unknown: [unknown, critical]
  critical: [unknown, critical]
health_check_mounts: "{{ health_check_policy.expect.mounts | default([], true) }}"
health_check_looks: >-
  {{ dict(facts_clusters[inventory_hostname] | map(attribute='node') | zip(
       facts_clusters[inventory_hostname] | map(attribute='host') | map('extract', hostvars, 'health_check_look'))) }}
# Fact gathering takes a host that it can't reach out of the play before this role begins.
health_check_left: "{{ ansible_play_hosts_all | difference(ansible_play_hosts) }}"
health_check_lost: >-
  {{ dict(health_check_left_here | zip([health_check_not_seen] * health_check_left_here | length)) }}
# hostvars lacks a play's own variables, so a host that names no query host there counts with the first host's cluster.
health_check_left_here: >-
  {{ health_check_left | map('extract', hostvars)
     | map(attribute='hpc_query_host', default=facts_query_hosts[ansible_play_batch[0]])
     | zip(health_check_left) | selectattr(0, 'eq', facts_query_hosts[inventory_hostname]) | map('last') | list }}
health_check_not_seen:
  msg: Ansible could not connect, or an earlier task of the play failed there
health_check_drainable: >-
  {{ facts_clusters[inventory_hostname] | map(attribute='health_check_drain') | map('bool')
     | zip(facts_clusters[inventory_hostname]) | selectattr(0) | map('last') | list }}
# A recording is not the cluster that the hosts belong to, so nothing may look at them or act on them.
health_check_is_replayed: "{{ facts_options.replay | default('') is truthy }}"
health_check_needs_the_cluster: "{{ health_check_any_look | bool or health_check_any_drain | bool or health_check_canary | bool }}"
health_check_replay_note: "With `replay`, the looks at the hosts, the test job and all drains and resumes are skipped.\n"
health_check_heals: "{{ health_check_any_drain | bool and health_check_drainable | length > 0 and not health_check_is_replayed }}"
health_check_tests: "{{ health_check_canary | bool and not health_check_is_replayed }}"
health_check_drain_reasons:
  - "health_check: host_daemon"
  - "health_check: host_auth"
  - "health_check: host_clock"
  - "health_check: host_hardware"
  - "health_check: host_config"
  - "health_check: host_disk"
  - "health_check: host_mounts"
health_check_name: "{{ health_check_cluster_name or facts_query_hosts[inventory_hostname] }}"
health_check_baseline_path: "{{ health_check_baseline | expanduser | realpath }}"
health_check_baseline_text: >-
  {{ lookup('ansible.builtin.file', health_check_baseline_path) | string if health_check_baseline_path is file else '' }}
health_check_may_fail: >-
  {{ health_check_any_required
     or health_check_outcomes.values() | selectattr('error') | list | length > 0
     or health_check_outcomes.values() | map(attribute='result.status')
        | intersect(health_check_levels | map('extract', health_check_failing) | flatten)
        | length > 0 }}
health_check_node: "{{ ansible_facts.hpc.node or {} }}"
health_check_refusal: >-
  {%- if health_check_result.status in health_check_failing[health_check_fail_on] -%}
  {{ health_check_result.status | upper }}: {{
     health_check_result.findings | map(attribute='message') | first | default('no check ran') }}
  {%- elif health_check_require_available | bool and not health_check_node.available | default(false) -%}
  {{ facts_node_names[inventory_hostname] }} is {{ health_check_node.state | default('not known to the scheduler') }}{{
     ': ' ~ health_check_node.reason if health_check_node.reason | default(none) else '' }}
  {%- else -%}
  {{ health_check_outcomes[facts_query_hosts[inventory_hostname]].error }}
  {%- endif -%}
