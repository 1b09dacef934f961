---
# For the host that speaks for a cluster.
- name: Ask the scheduler
  hpc.scheduler.hpc_facts:
    gather_subset: "{{ facts_sections + (facts_left_out if '!usage' in facts_sections else []) }}"
    hosts: "{{ facts_clusters[inventory_hostname] | map(attribute='node') | list }}"
    mounts: "{{ facts_expected_mounts | default(omit) }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    backend: "{{ facts_options.backend | default(omit) }}"
    rest_url: "{{ facts_options.rest_url | default(omit) }}"
    rest_token: "{{ facts_options.rest_token | default(omit) }}"
    rest_user: "{{ facts_options.rest_user | default(omit) }}"
    validate_certs: "{{ facts_options.validate_certs | default(omit) }}"
    ca_path: "{{ facts_options.ca_path | default(omit) }}"
    rest_max_jobs: "{{ facts_options.rest_max_jobs | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
    max_items: 0 # the lists are cut below, so that health_check can judge them whole
    replay: "{{ facts_options.replay | default(omit) }}"
  vars:
    facts_sections: "{{ ([facts_gather_subset or 'all,!usage'] | flatten | join(',')).split(',') | map('trim') | list }}"
    # Like `usage`, these cost more calls and may need more rights than the default.
    facts_left_out: >-
      {{ ['licenses', 'limits', 'shares'] | difference(facts_sections) | map('regex_replace', '^', '!') | list }}
  delegate_to: "{{ facts_query_hosts[inventory_hostname] }}"
  register: facts_answer
  ignore_unreachable: true
  ignore_errors: true

- name: Say who failed to answer
  ansible.builtin.set_fact:
    facts_answer: >-
      {{ facts_answer | combine({'query_host': facts_query_hosts[inventory_hostname], 'inventory': groups.all}) }}
  when: facts_answer.ansible_facts.hpc is not defined

- name: Keep the cluster's snapshot
  ansible.builtin.set_fact:
    facts_snapshot: "{{ facts_answer | hpc.scheduler.snapshot(facts_options.max_items | default(20)) }}"
    # What sets each host's facts apart. It is text, which Ansible passes over quickly when it looks for templates.
    facts_own_as_text: >-
      {%- set texts = {} -%}
      {%- for member in facts_clusters[inventory_hostname] -%}
      {%- set own = {} if member.host == facts_query_hosts[inventory_hostname] else {'host': none} -%}
      {%- set node = facts_answer.get('host_nodes', {}).get(member.node) -%}
      {%- set _ = texts.update({member.host: dict(own, node=node) | to_json}) -%}
      {%- endfor -%}
      {{ texts }}
