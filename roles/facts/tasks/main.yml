---
- name: Gather each cluster's facts
  ansible.builtin.import_tasks: query.yml

- name: Fail where the query was refused
  ansible.builtin.fail:
    msg: "{{ ansible_facts.hpc.errors.scheduler.message }}"
  when:
    - ansible_facts.hpc.scheduler.type is none
    - ansible_facts.hpc.errors.scheduler.kind == 'config'
