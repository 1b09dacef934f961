---
- name: Write each cluster's usage as CSV and as an HTML page
  hosts: all
  gather_facts: false
  tasks:
    - name: Find the clusters
      ansible.builtin.import_role:
        name: hpc.scheduler.facts
        tasks_from: clusters

    - name: Report once for each cluster
      when: inventory_hostname in facts_grouping.query_hosts
      vars:
        usage_report_has_period: "{{ usage_report_period | default('', true) | string | length > 0 }}"
      block:
        - name: Sum the usage
          hpc.scheduler._usage_report:
            step: sum
            module: usage_info
            options:
              start_time: "{{ usage_report_start_time | default(none if usage_report_has_period else '30d') }}"
              end_time: "{{ usage_report_end_time | default(none) }}"
              period: "{{ usage_report_period | default(none) }}"
              timezone: "{{ usage_report_timezone | default(none) }}"
              clip: "{{ usage_report_clip | default(usage_report_has_period or facts_options.backend | default('') != 'rest') }}"
              breakdowns: [user, account, queue, day]
              group_by: "{{ usage_report_group_by | default(none) }}"
              scaling: "{{ usage_report_scaling | default(none) }}"
              accounting_paths: "{{ usage_report_accounting_paths | default(none) }}"
          delegate_to: "{{ facts_query_host }}"
          register: usage_report_answer

        - name: Write the CSV file and the page on the Ansible controller
          hpc.scheduler._usage_report:
            step: write
          register: usage_report_files

        - name: Say where they are
          ansible.builtin.debug:
            msg: "{{ usage_report_files.lines }}"
