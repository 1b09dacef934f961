---
- name: Find the clusters
  ansible.builtin.import_tasks: clusters.yml

- name: Ask once for each cluster
  when: inventory_hostname in facts_clusters
  block:
    - name: Ask the scheduler
      hpc.scheduler.hpc_facts:
        gather_subset: "{{ facts_gather_subset or ['all', '!usage'] }}"
        hosts: "{{ facts_clusters[inventory_hostname] | map(attribute='node') | list }}"
        mounts: "{{ facts_expected_mounts | default(omit) }}"
        scheduler: "{{ facts_options.scheduler | default(omit) }}"
        backend: "{{ facts_options.backend | default(omit) }}"
        bin_path: "{{ facts_options.bin_path | default(omit) }}"
        timeout: "{{ facts_options.timeout | default(omit) }}"
        max_items: 0 # the lists are cut below, so that health_check can judge them whole
        replay: "{{ facts_options.replay | default(omit) }}"
      delegate_to: "{{ facts_member.query_host }}"
      register: facts_answer
      ignore_unreachable: true
      ignore_errors: true

    - name: Keep the cluster's snapshot
      ansible.builtin.set_fact:
        facts_snapshot: "{{ facts_answer | hpc.scheduler.snapshot(facts_options.max_items | default(20)) }}"

# Handed out by the first host: if each fetched its node from hostvars, the cost would grow with their square.
- name: Give each host the facts, with its own node
  ansible.builtin.set_fact:
    hpc: "{{ facts_snapshot | combine(facts_own) }}" # noqa: var-naming[no-role-prefix] (the fact's name)
    cacheable: true
  vars:
    facts_own: "{{ {'node': item.1, 'host': facts_snapshot.host if item.0.host == item.0.query_host else none} }}"
    facts_members: "{{ facts_clusters[inventory_hostname] | default([]) }}"
    facts_nodes: "{{ facts_members | map(attribute='node') | map('extract', facts_answer.host_nodes) | list }}"
  delegate_to: "{{ item.0.host }}"
  delegate_facts: true
  loop: "{{ facts_members | zip_longest(facts_nodes if 'host_nodes' in facts_answer else []) | list }}"
  loop_control:
    label: "{{ item.0.host }}"
