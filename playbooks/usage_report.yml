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
        usage_report_folder: "{{ usage_report_dir | default('.') | expanduser | realpath }}"
        usage_report_clusters: >-
          {{ facts_grouping.query_hosts | map('extract', hostvars) | map(attribute='usage_report_sums.cluster', default='') | list }}
        usage_report_cluster: >-
          {{ usage_report_sums.cluster
             if usage_report_sums.cluster not in (none, 'default')
             and usage_report_clusters | select('eq', usage_report_sums.cluster) | list | length == 1
             else facts_query_host }}
        usage_report_is_a_month: >-
          {{ usage_report_sums.start_time[8:19] == usage_report_sums.end_time[8:19] == '01T00:00:00'
             and usage_report_sums.end_at - usage_report_sums.start_at < 32 * 86400 }}
        usage_report_days: >-
          {{ usage_report_sums.start_time[:7] if usage_report_is_a_month | bool
             else usage_report_sums.start_time[:10] ~ '-to-' ~ usage_report_sums.end_time[:10] }}
        usage_report_stem: >-
          {{ usage_report_folder }}/{{ usage_report_name | default('usage-' ~ usage_report_cluster ~ '-' ~ usage_report_days)
                                       | regex_replace('[^\w.-]', '_') }}
        usage_report_has_period: "{{ usage_report_period | default('', true) | string | length > 0 }}"
      block:
        - name: Sum the usage
          hpc.scheduler._cluster:
            step: call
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
          register: usage_report_sums

        - name: Write on the Ansible controller
          delegate_to: localhost
          become: false
          vars:
            ansible_become: false
          block:
            - name: Create the report folder # noqa: risky-file-permissions (an existing folder keeps its mode)
              ansible.builtin.file:
                path: "{{ usage_report_folder }}"
                state: directory

            - name: Write the CSV file # noqa: risky-file-permissions (it follows the umask, or keeps its mode)
              ansible.builtin.copy:
                content: "{{ usage_report_sums | hpc.scheduler.usage_csv | string }}"
                dest: "{{ usage_report_stem }}.csv"
              register: usage_report_file

            - name: Write the page # noqa: risky-file-permissions
              ansible.builtin.copy:
                content: "{{ usage_report_sums | hpc.scheduler.usage_html(usage_report_cluster) }}"
                dest: "{{ usage_report_stem }}.html"
              register: usage_report_page

        - name: Say where they are
          ansible.builtin.debug:
            msg:
              - "{{ usage_report_sums.total.jobs }} jobs: {{ usage_report_file.dest | default('not written') }}"
              - "Charts: {{ usage_report_page.dest | default('not written') }}"
