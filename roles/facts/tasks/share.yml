---
- name: Collect the clusters' facts # noqa: run-once[task] (they are the same for all)
  ansible.builtin.set_fact:
    facts_snapshots: "{{ dict(facts_asked | zip(facts_speakers | map('extract', hostvars, 'facts_snapshot'))) }}"
    facts_own: "{{ {} | combine(*facts_speakers | map('extract', hostvars, 'facts_own_as_text')) }}"
  vars:
    facts_asked: "{{ facts_speakers | map('extract', facts_query_hosts) | list }}"
  run_once: true

# This template is compiled again for each host, so it is kept short.
- name: Give each host the facts, with its own node
  ansible.builtin.set_fact:
    hpc: >- # noqa: var-naming[no-role-prefix] (the fact's name)
      {{ facts_snapshots[facts_query_hosts[inventory_hostname]] | combine(facts_own[inventory_hostname] | from_json) }}
    cacheable: true
