---
- name: Collect the clusters' facts # noqa: run-once[task] (they are the same for all)
  ansible.builtin.set_fact:
    facts_snapshots: "{{ dict(facts_query_hosts | zip(facts_speakers | map('extract', hostvars, 'facts_snapshot'))) }}"
    facts_nodes: "{{ dict(facts_query_hosts | zip(facts_speakers | map('extract', hostvars, 'facts_nodes_as_text'))) }}"
  vars:
    facts_query_hosts: "{{ facts_speakers | map('extract', hostvars, ['facts_member', 'query_host']) | list }}"
  run_once: true

- name: Give each host the facts, with its own node
  ansible.builtin.set_fact:
    hpc: >- # noqa: var-naming[no-role-prefix] (the fact's name)
      {{ facts_snapshots[facts_member.query_host] | combine(
           {'node': facts_nodes[facts_member.query_host].get(facts_member.node, 'null') | from_json},
           {} if inventory_hostname == facts_member.query_host else {'host': none}) }}
    cacheable: true
