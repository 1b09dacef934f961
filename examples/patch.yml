---
# Upgrades three nodes at a time, while the others keep running jobs. Copy tasks/upgrade.yml with it.
#   ansible-playbook -i hosts.ini --become patch.yml -e rolling_maintenance_name=january-patches
- name: Patch all nodes
  hosts: all
  gather_facts: false
  vars:
    rolling_maintenance_tasks: tasks/upgrade.yml
    rolling_maintenance_batch_size: 3
  roles:
    - hpc.scheduler.rolling_maintenance
