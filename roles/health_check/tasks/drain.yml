---
# For the host that speaks for a cluster. It runs before the verdict, which then shows the cluster as it was left.
- name: Drain and resume
  hpc.scheduler._cluster:
    step: heal
  delegate_to: "{{ facts_asked_host }}"
  register: health_check_healing
  any_errors_fatal: true

# Not imported: a task that is skipped would still overwrite the first answer.
- name: Ask the scheduler again # noqa: no-handler (the verdict needs the answer now)
  ansible.builtin.include_role:
    name: hpc.scheduler.facts
    tasks_from: ask
  vars:
    facts_expected_mounts: "{{ health_check_mounts }}" # noqa: var-naming[no-role-prefix] (the other role's)
  when: health_check_healing is changed
