---
health_check_mounts: "{{ health_check_policy.expect.mounts | default([], true) }}"
# A recording is not the cluster that the hosts belong to, so nothing may look at them or act on them.
health_check_is_replayed: "{{ facts_options.replay | default('') is truthy }}"
health_check_needs_the_cluster: "{{ health_check_any_hosts | bool or health_check_any_drain | bool or health_check_canary | bool }}"
health_check_replay_note: "With `replay`, the host checks, the test job and all drains and resumes are skipped.\n"
health_check_heals: >-
  {{ health_check_any_drain | bool and not health_check_is_replayed
     and facts_clusters[inventory_hostname] | map(attribute='health_check_drain') | map('bool') is any }}
health_check_tests: "{{ health_check_canary | bool and not health_check_is_replayed }}"
health_check_newline: "\n"
health_check_may_fail: >-
  {{ health_check_outcomes.values() | selectattr('error') | list + health_check_outcomes.values() | selectattr('refusals') | list != [] }}
health_check_own_outcome: "{{ health_check_outcomes[facts_query_hosts[inventory_hostname]] }}"
health_check_refusal: "{{ health_check_own_outcome.refusals[inventory_hostname] | default(health_check_own_outcome.error) }}"
