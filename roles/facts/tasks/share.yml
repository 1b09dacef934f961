---
# A loop in one process costs a third of a process for each host.
- name: Give each host the facts, with its own node # noqa: run-once[task]
  ansible.builtin.set_fact:
    hpc: >- # noqa: var-naming[no-role-prefix] (the fact's name)
      {{ hostvars[facts_share.speaker].facts_answer.snapshot | from_json | combine(facts_share.own) }}
    cacheable: true
  loop: "{{ facts_answers | map(attribute='shares') | map('from_json') | flatten(1) }}"
  loop_control:
    loop_var: facts_share
    label: "{{ facts_share.host }}"
  delegate_to: "{{ facts_share.host }}"
  delegate_facts: true
  run_once: true
