---
- name: Collect the clusters' facts # noqa: run-once[task] (they are the same for all)
  ansible.builtin.set_fact:
    facts_snapshots: "{{ dict(facts_asked | zip(facts_speakers | map('extract', hostvars, 'facts_snapshot'))) }}"
    facts_own: "{{ {} | combine(*facts_speakers | map('extract', hostvars, 'facts_own_as_text')) }}"
  vars:
    facts_asked: "{{ facts_speakers | map('extract', facts_query_hosts) | list }}"
  run_once: true

# A loop in one process costs a third of a process for each host.
- name: Give each host the facts, with its own node # noqa: run-once[task]
  ansible.builtin.set_fact:
    hpc: >- # noqa: var-naming[no-role-prefix] (the fact's name)
      {{ facts_snapshots[facts_query_hosts[facts_host]] | combine(facts_own[facts_host] | from_json) }}
    cacheable: true
  loop: "{{ ansible_play_batch }}"
  loop_control:
    loop_var: facts_host
  delegate_to: "{{ facts_host }}"
  delegate_facts: true
  run_once: true
