---
- name: Check the clusters' health
  hosts: all
  gather_facts: false
  roles:
    - hpc.scheduler.health_check
