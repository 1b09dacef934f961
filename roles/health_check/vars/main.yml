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
health_check_left_here: >-
  {{ health_check_left | map('extract', hostvars) | map(attribute='hpc_query_host', default=ansible_play_hosts | first)
     | zip(health_check_left) | selectattr(0, 'eq', facts_member.query_host) | map('last') | list }}
health_check_not_seen:
  msg: Ansible could not connect, or an earlier task of the play failed there
