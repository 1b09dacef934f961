---
health_check_mounts: "{{ health_check_policy.expect.mounts | default([], true) }}"
# A recording is not the cluster that the hosts belong to, so nothing may look at them or act on them.
health_check_is_replayed: "{{ facts_options.replay | default('') is truthy }}"
health_check_own_answer: "{{ hostvars[(facts_grouping.speakers | from_json)[inventory_hostname]].facts_answer }}"
health_check_refusal: "{{ (health_check_own_answer.refusals | from_json)[inventory_hostname] | default('') }}"
