---
- name: Judge two clusters in one play
  hosts: in_labs
  gather_facts: false
  vars:
    health_check_cluster_name: "{{ hpc_query_host }}"
  roles:
    - hpc.scheduler.facts
  tasks:
    - name: Each host has its own cluster's facts
      ansible.builtin.assert:
        that:
          - ansible_facts.hpc.scheduler.type == scheduler
          - ansible_facts.hpc.node.name | default(hpc_query_host) == inventory_hostname

    - name: Run the gate
      block:
        - name: Check the clusters
          ansible.builtin.import_role:
            name: hpc.scheduler.health_check
      rescue:
        - name: Note the failure
          ansible.builtin.set_fact:
            refused: true

    - name: Only the troubled cluster failed, and both have reports
      ansible.builtin.assert:
        that:
          - health_check_result.status == status
          - refused | default(false) == (status == 'critical')
          - (lookup('ansible.builtin.file', report ~ '.json') | from_json).health.status == status
          - (report ~ '.html') is file
      vars:
        report: "{{ health_check_report_dir }}/{{ hpc_query_host }}"
