---
# Reports are output, like a log: they change no cluster, and a run in check mode wants them too.
- name: Write on the Ansible controller
  delegate_to: localhost
  become: false
  check_mode: false
  vars:
    ansible_become: false
    health_check_folder: "{{ health_check_report_dir | expanduser | realpath }}"
  block:
    - name: Create the report folder # noqa: risky-file-permissions (an existing folder keeps its mode)
      ansible.builtin.file:
        path: "{{ health_check_folder }}"
        state: directory
      changed_when: false

    - name: Write each report
      ansible.builtin.copy:
        content: >-
          {{ facts_snapshot | hpc.scheduler.health_report(item.key, health_check_result, health_check_name)
             | string }}
        dest: "{{ health_check_folder }}/{{ health_check_name | regex_replace('[^\\w.-]', '_') }}.{{ item.value }}"
        mode: "0644"
      loop: "{{ health_check_extensions | dict2items | selectattr('key', 'in', health_check_report_formats) }}"
      loop_control:
        label: "{{ item.key }}"
      changed_when: false
      diff: false
  rescue:
    - name: Keep the cause until the verdict has been shown
      ansible.builtin.set_fact:
        health_check_report_error: >-
          The reports can't be written to {{ health_check_folder }}:
          {{ (ansible_failed_result.results | default([]) | select('failed') | first | default(ansible_failed_result)).msg }}
