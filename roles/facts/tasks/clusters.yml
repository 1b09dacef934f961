---
# Every task that runs for each host costs a process for each. So there are few, each with one template.
- name: Note each host's cluster
  ansible.builtin.set_fact:
    facts_member: >-
      {{ {'host': inventory_hostname,
          'node': hpc_node_name if hpc_node_name is defined else inventory_hostname,
          'query_host': hpc_query_host if hpc_query_host is defined and hpc_query_host else ansible_play_hosts[0],
          'wishes': facts_wishes if facts_wishes is defined else none} }}

# The first host of each cluster speaks for it. With one cluster, that is the host on which `run_once` runs.
- name: Group the hosts by cluster # noqa: run-once[task] (the grouping is the same for all)
  ansible.builtin.set_fact:
    facts_clusters: "{{ dict(facts_groups | map('first') | map(attribute='host') | zip(facts_groups)) }}"
    facts_speakers: "{{ facts_groups | map('first') | map(attribute='host') | list }}"
    facts_one_cluster: "{{ facts_groups | length == 1 }}"
    facts_all_wishes: "{{ facts_groups | flatten(1) | map(attribute='wishes') | select | list | unique }}"
  vars:
    facts_groups: >-
      {{ ansible_play_batch | map('extract', hostvars, 'facts_member') | groupby('query_host') | map('last') | list }}
  run_once: true
