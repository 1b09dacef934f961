---
# For the host that speaks for a cluster.
- name: Ask the scheduler
  hpc.scheduler._cluster:
    step: ask
  delegate_to: "{{ facts_query_hosts[inventory_hostname] }}"
  register: facts_answer
  ignore_unreachable: true
  ignore_errors: true

- name: Try other hosts while Ansible reaches none
  ansible.builtin.include_tasks: ask_next.yml
  loop: "{{ facts_fallbacks[facts_query_hosts[inventory_hostname]] | default([]) if facts_answer is unreachable else [] }}"
  loop_control:
    loop_var: facts_fallback

- name: Say who failed to answer
  ansible.builtin.set_fact:
    facts_answer: >-
      {{ facts_answer | combine({'query_host': facts_query_hosts[inventory_hostname], 'inventory': groups.all}) }}
  when: facts_answer.ansible_facts.hpc is not defined

- name: Keep the cluster's snapshot
  ansible.builtin.set_fact:
    facts_asked_host: "{{ facts_answer.asked_host | default(facts_query_hosts[inventory_hostname]) }}"
    facts_snapshot: "{{ facts_answer | hpc.scheduler.snapshot(facts_options.max_items | default(20)) }}"
    # What sets each host's facts apart. It is text, which Ansible passes over quickly when it looks for templates.
    facts_own_as_text: >-
      {%- set texts = {} -%}
      {%- for member in facts_clusters[inventory_hostname] -%}
      {%- set own = {} if member.host == facts_answer.asked_host | default(facts_query_hosts[inventory_hostname]) else {'host': none} -%}
      {%- set node = facts_answer.get('host_nodes', {}).get(member.node) -%}
      {%- set _ = texts.update({member.host: dict(own, node=node) | to_json}) -%}
      {%- endfor -%}
      {{ texts }}
