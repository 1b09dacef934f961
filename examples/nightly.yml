---
# Fails only if the cluster has changed since the last run. For cron, which mails what a command prints:
#   ansible-playbook -i head, nightly.yml > nightly.log || cat nightly.log
- name: Tell of changes
  hosts: all
  gather_facts: false
  vars:
    health_check_cluster_name: main
    health_check_report_dir: nightly
    health_check_baseline: nightly/main.json
    health_check_fail_on: never
  roles:
    - hpc.scheduler.health_check
  tasks:
    - name: Fail if something has changed # noqa: no-handler (the cluster has changed, not a task)
      ansible.builtin.fail:
        msg: The cluster has changed.
      when: health_check_result.changes.changed
