---
- name: Find the clusters
  ansible.builtin.import_tasks: clusters.yml

- name: Ask once for each cluster # noqa: run-once[task]
  ansible.builtin.include_tasks: ask.yml
  when: inventory_hostname in facts_speakers
  run_once: "{{ facts_one_cluster | default(true) }}"

- name: Give every host the facts
  ansible.builtin.import_tasks: share.yml

- name: Fail where the query was refused # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ ansible_facts.hpc.errors.scheduler.message }}"
  when:
    - ansible_facts.hpc.scheduler.type is none
    - ansible_facts.hpc.errors.scheduler.kind == 'config'
  run_once: "{{ none not in (facts_snapshots | default({})).values() | map(attribute='scheduler.type') }}"
