---
- name: Group the hosts by cluster # noqa: run-once[task] (the grouping is the same for all)
  hpc.scheduler._cluster:
    step: group
    variables: "{{ facts_member_variables | default([]) }}"
  register: facts_grouping
  run_once: true

# The first host of each cluster speaks for it. With one cluster, that is the host on which `run_once` runs.
- name: Keep the groups # noqa: run-once[task]
  ansible.builtin.set_fact:
    facts_clusters: "{{ facts_grouping.clusters }}"
    facts_query_hosts: "{{ facts_grouping.query_hosts }}"
    facts_node_names: "{{ facts_grouping.node_names }}"
    facts_fallbacks: "{{ facts_grouping.fallbacks }}"
    facts_speakers: "{{ facts_grouping.clusters | list }}"
    facts_one_cluster: "{{ facts_grouping.clusters | length == 1 }}"
  # Ansible reads this keyword before it forks. The filter makes it load its filters there, once for all hosts.
  run_once: "{{ true | bool }}"
