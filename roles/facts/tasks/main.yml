---
- name: Find the clusters
  ansible.builtin.import_tasks: clusters.yml

- name: Ask once for each cluster # noqa: run-once[task]
  hpc.scheduler._cluster:
    step: ask
  delegate_to: "{{ facts_query_host }}"
  register: facts_answer
  when: inventory_hostname in facts_grouping.query_hosts
  run_once: "{{ facts_one_cluster }}"

- name: Try other hosts while Ansible reaches none # noqa: run-once[task]
  ansible.builtin.include_tasks: ask_next.yml
  loop: "{{ facts_fallbacks }}"
  loop_control:
    loop_var: facts_fallback
  run_once: "{{ facts_one_cluster }}"

- name: Give every host the facts
  ansible.builtin.import_tasks: share.yml

- name: Fail where the query was refused # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ ansible_facts.hpc.errors.scheduler.message }}"
  when:
    - ansible_facts.hpc.scheduler.type is none
    - ansible_facts.hpc.errors.scheduler.kind == 'config'
  run_once: "{{ facts_answers | selectattr('is_refused') | list == [] }}"
