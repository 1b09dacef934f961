---
- name: Collect the clusters' facts # noqa: run-once[task] (they are the same for all)
  ansible.builtin.set_fact:
    facts_snapshots: "{{ dict(facts_asked | zip(facts_speakers | map('extract', hostvars, 'facts_snapshot'))) }}"
    facts_nodes: "{{ dict(facts_asked | zip(facts_speakers | map('extract', hostvars, 'facts_nodes_as_text'))) }}"
  vars:
    facts_asked: "{{ facts_speakers | map('extract', facts_query_hosts) | list }}"
  run_once: true

# Each template of a task that runs for each host is compiled again for each, so there is just one.
- name: Give each host the facts, with its own node
  ansible.builtin.set_fact:
    hpc: >- # noqa: var-naming[no-role-prefix] (the fact's name)
      {{ facts_snapshots[facts_query_hosts[inventory_hostname]] | combine(
           {'node': facts_nodes[facts_query_hosts[inventory_hostname]].get(facts_node_names[inventory_hostname], 'null')
                    | from_json},
           {} if inventory_hostname == facts_query_hosts[inventory_hostname] else {'host': none}) }}
    cacheable: true
