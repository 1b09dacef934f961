---
# Without hpc_query_host, any host of the play can ask. One that is dead must not pass for a dead controller.
- name: Ask the scheduler on another host
  hpc.scheduler._cluster:
    step: ask
  delegate_to: "{{ facts_fallback }}"
  register: facts_next_answer
  ignore_unreachable: true
  ignore_errors: true
  when: facts_answer is unreachable

- name: Keep the answer of that host
  ansible.builtin.set_fact:
    facts_answer: "{{ facts_next_answer | combine({'asked_host': facts_fallback}) }}"
  when: facts_next_answer.ansible_facts.hpc.scheduler.type | default(none) is not none
