---
# Writes the reports, and then fails if the cluster is critical or can't be seen. The folder ci has jobs that run it.
#   ansible-playbook -i head, gate.yml
- name: Check the cluster
  hosts: all
  gather_facts: false
  vars:
    health_check_report_dir: reports
    health_check_fail_on: critical # with `warning`, every finding fails the play
  roles:
    - hpc.scheduler.health_check
