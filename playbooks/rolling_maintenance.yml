---
- name: Maintain the nodes, a batch at a time
  hosts: all
  gather_facts: false
  roles:
    - hpc.scheduler.rolling_maintenance
