---
# Ansible reads `run_once` even when the whole role is skipped, so it must not need what an earlier task has set.
facts_one_cluster: "{{ facts_grouping.query_hosts | default({}) | length < 2 }}"
facts_answers: "{{ facts_grouping.query_hosts | default({}) | map('extract', hostvars, 'facts_answer') | list }}"
facts_query_host: "{{ facts_grouping.query_hosts[inventory_hostname] | default(inventory_hostname) }}"
# Without hpc_query_host, any host of the play can ask. One that is dead must not pass for a dead controller.
facts_fallbacks: >-
  {{ facts_grouping.fallbacks[facts_query_host] | default([]) if facts_answer.is_unreachable | default(false) else [] }}
