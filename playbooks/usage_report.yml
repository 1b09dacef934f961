---
- name: Write each cluster's usage as CSV
  hosts: all
  gather_facts: false
  tasks:
    - name: Find the clusters
      ansible.builtin.import_role:
        name: hpc.scheduler.facts
        tasks_from: clusters

    - name: Report once for each cluster
      when: inventory_hostname in facts_clusters
      vars:
        usage_report_folder: "{{ usage_report_dir | default('.') | expanduser | realpath }}"
      block:
        - name: Sum the usage
          hpc.scheduler.usage_info:
            start_time: "{{ usage_report_start_time | default('30d') }}"
            end_time: "{{ usage_report_end_time | default(omit) }}"
            group_by: "{{ usage_report_group_by | default(omit) }}"
            scaling: "{{ usage_report_scaling | default(omit) }}"
            accounting_paths: "{{ usage_report_accounting_paths | default(omit) }}"
            scheduler: "{{ facts_options.scheduler | default(omit) }}"
            backend: "{{ facts_options.backend | default(omit) }}"
            rest_url: "{{ facts_options.rest_url | default(omit) }}"
            rest_token: "{{ facts_options.rest_token | default(omit) }}"
            rest_user: "{{ facts_options.rest_user | default(omit) }}"
            validate_certs: "{{ facts_options.validate_certs | default(omit) }}"
            ca_path: "{{ facts_options.ca_path | default(omit) }}"
            rest_max_jobs: "{{ facts_options.rest_max_jobs | default(omit) }}"
            bin_path: "{{ facts_options.bin_path | default(omit) }}"
            timeout: "{{ facts_options.timeout | default(omit) }}"
            replay: "{{ facts_options.replay | default(omit) }}"
          delegate_to: "{{ facts_member.query_host }}"
          register: usage_report_usage

        - name: Write on the controller
          delegate_to: localhost
          become: false
          vars:
            ansible_become: false
          block:
            - name: Create the report folder # noqa: risky-file-permissions (an existing folder keeps its mode)
              ansible.builtin.file:
                path: "{{ usage_report_folder }}"
                state: directory

            - name: Write the CSV file
              ansible.builtin.copy:
                content: "{{ usage_report_usage | hpc.scheduler.usage_csv | string }}"
                dest: >-
                  {{ usage_report_folder }}/usage-{{ facts_member.query_host | regex_replace('[^\w.-]', '_') }}.csv
                mode: "0644"
              register: usage_report_file

        - name: Say where it is
          ansible.builtin.debug:
            msg: "{{ usage_report_usage.total.jobs }} jobs: {{ usage_report_file.dest | default('not written') }}"
