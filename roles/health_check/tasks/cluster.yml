---
# For the host that speaks for a cluster.
- name: Ask the scheduler
  ansible.builtin.import_role:
    name: hpc.scheduler.facts
    tasks_from: ask
  vars:
    facts_expected_mounts: "{{ health_check_mounts }}" # noqa: var-naming[no-role-prefix] (the other role's)

- name: Drain the sick nodes, and resume those that have recovered
  ansible.builtin.include_tasks: drain.yml
  when: health_check_heals | bool

- name: Run the test job
  ansible.builtin.import_tasks: canary.yml
  when: health_check_tests

- name: Judge the cluster, and write its reports
  hpc.scheduler._cluster:
    step: judge
    canary: "{{ health_check_tests }}"
  register: health_check_judgement
  any_errors_fatal: true

- name: Keep the verdict
  ansible.builtin.set_fact:
    health_check_result: "{{ health_check_judgement.result }}"
    health_check_outcome:
      query_host: "{{ facts_query_hosts[inventory_hostname] }}"
      result: "{{ health_check_judgement.result }}"
      text: >-
        {{ health_check_judgement.text
           ~ ((health_check_healing.lines + ['']) | join(health_check_newline) if health_check_heals | bool else '')
           ~ (health_check_replay_note if health_check_is_replayed and health_check_needs_the_cluster else '') }}
      error: "{{ health_check_judgement.error or (health_check_healing.error if health_check_heals | bool else '') or '' }}"
      refusals: "{{ health_check_judgement.refusals }}"
