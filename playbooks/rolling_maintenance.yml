---
- name: Maintain the nodes, a few at a time
  hosts: all
  gather_facts: false
  roles:
    - hpc.scheduler.rolling_maintenance
