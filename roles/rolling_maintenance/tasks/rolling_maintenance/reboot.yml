---
- name: Go on to the reboot
  ansible.builtin.set_fact:
    rolling_maintenance_progress: "{{ rolling_maintenance_progress | combine({'step': 'reboot'}) }}"

- name: See whether the tasks have asked the scheduler for a reboot # noqa: run-once[task]
  hpc.scheduler.node_info:
    names: "{{ rolling_maintenance_peers }}"
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  register: rolling_maintenance_after
  delegate_to: "{{ rolling_maintenance_query_host }}"
  run_once: true
  ignore_errors: true
  ignore_unreachable: true

- name: Fail where that is not known
  ansible.builtin.fail:
    msg: "{{ rolling_maintenance_after.msg }}"
  when: rolling_maintenance_after.nodes is not defined

- name: See the reboot through
  when: rolling_maintenance_reboot | bool or rolling_maintenance_rebooting | bool
  vars:
    rolling_maintenance_records: "{{ rolling_maintenance_after.nodes | selectattr('host', 'eq', rolling_maintenance_node) | list }}"
    rolling_maintenance_rebooting: >-
      {{ rolling_maintenance_records | map(attribute='flags') | flatten
         | intersect(['REBOOT_REQUESTED', 'REBOOT_ISSUED']) | length > 0 }}
    rolling_maintenance_boots: >-
      {{ rolling_maintenance_before.nodes | selectattr('host', 'eq', rolling_maintenance_node)
         | map(attribute='boot_at') | select | list }}
  block:
    - name: Fail where a reboot could end a job
      ansible.builtin.fail:
        msg: The node was returned to service during the tasks and may run jobs, so it was not rebooted.
      when:
        - not rolling_maintenance_rebooting | bool
        - >-
          rolling_maintenance_records | map(attribute='available') is any
          or rolling_maintenance_records | map(attribute='job_count') is any

    - name: Reboot the host
      ansible.builtin.reboot:
        reboot_timeout: "{{ rolling_maintenance_boot_timeout }}"
        reboot_command: "{{ rolling_maintenance_reboot_options.reboot_command | default(omit) }}"
        boot_time_command: "{{ rolling_maintenance_reboot_options.boot_time_command | default(omit) }}"
        post_reboot_delay: "{{ rolling_maintenance_reboot_options.post_reboot_delay | default(omit) }}"
      when: not rolling_maintenance_rebooting | bool

    # Only Slurm tells a boot time. It works that out from the uptime, so the same boot can move by a second or two.
    # It tells none while a reboot is under way.
    - name: Wait until the scheduler has seen a later boot
      hpc.scheduler.scheduler_wait:
        nodes: ["{{ rolling_maintenance_node }}"]
        booted_after: "{{ (rolling_maintenance_boots[0] + 2 if rolling_maintenance_boots else 0) | string }}"
        wait_timeout: "{{ rolling_maintenance_boot_timeout }}"
        sleep: "{{ rolling_maintenance_sleep }}"
        scheduler: "{{ facts_options.scheduler | default(omit) }}"
        bin_path: "{{ facts_options.bin_path | default(omit) }}"
        timeout: "{{ facts_options.timeout | default(omit) }}"
      delegate_to: "{{ rolling_maintenance_query_host }}"
      when: rolling_maintenance_boots | length > 0 or rolling_maintenance_rebooting | bool

    - name: Wait until the host can be reached again
      ansible.builtin.wait_for_connection:
        timeout: "{{ rolling_maintenance_boot_timeout }}"
      when: rolling_maintenance_rebooting | bool
