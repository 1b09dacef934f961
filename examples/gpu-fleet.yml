---
# Looks at the GPUs, fabric ports, mounts and kernel log of every host, and compares like nodes. It changes nothing.
#   ansible-playbook -i hosts.ini --become gpu-fleet.yml
- name: Check the hardware of all nodes
  hosts: all
  gather_facts: false
  vars:
    health_check_hosts: true
    health_check_report_dir: reports
    # When you trust the findings, `true` drains the sick nodes and resumes those that have recovered.
    health_check_drain: false
  roles:
    - hpc.scheduler.health_check
