---
# The first host of each cluster speaks for it. run_once would mix up the clusters of one play.
- name: Note each host's cluster
  ansible.builtin.set_fact:
    facts_member:
      host: "{{ inventory_hostname }}"
      node: "{{ hpc_node_name | default(inventory_hostname) }}"
      query_host: "{{ hpc_query_host | default(ansible_play_hosts | first, true) }}"

- name: Group the hosts by cluster # noqa: run-once[task] (the grouping is the same for all)
  ansible.builtin.set_fact:
    facts_clusters: >-
      {{ dict(facts_members | map('first') | map(attribute='host') | zip(facts_members)) }}
  vars:
    facts_members: >-
      {{ ansible_play_batch | map('extract', hostvars, 'facts_member') | groupby('query_host') | map('last') | list }}
  run_once: true
