---
# A host that Ansible has lost runs no more tasks. So the hosts that come after a batch close its account.
- name: Close a batch # noqa: run-once[task]
  run_once: true
  when: rolling_maintenance_open | length > 0
  vars:
    rolling_maintenance_rows: "{{ rolling_maintenance_open | map('extract', hostvars, 'rolling_maintenance_progress') | list }}"
  block:
    - name: Leave the failed nodes drained, with a reason that says so
      hpc.scheduler.node_state:
        nodes: "{{ rolling_maintenance_group[1] | map(attribute='node') | list }}"
        state: drained
        reason: "{{ rolling_maintenance_failure_reasons[rolling_maintenance_group[0]] }}"
        former_reasons: "{{ [rolling_maintenance_own_reason] + rolling_maintenance_former_reasons }}"
        scheduler: "{{ facts_options.scheduler | default(omit) }}"
        bin_path: "{{ facts_options.bin_path | default(omit) }}"
        timeout: "{{ facts_options.timeout | default(omit) }}"
      loop: "{{ rolling_maintenance_rows | selectattr('outcome', 'eq', 'failed') | selectattr('taken') | groupby('step') | map('list') | list }}"
      loop_control:
        loop_var: rolling_maintenance_group
        label: "{{ rolling_maintenance_group[1] | map(attribute='node') | join(',') }}"
      delegate_to: "{{ rolling_maintenance_query_host }}"
      register: rolling_maintenance_labelled
      ignore_errors: true
      ignore_unreachable: true

    - name: Note how each node ended
      ansible.builtin.set_fact:
        rolling_maintenance_outcomes: >-
          {{ rolling_maintenance_outcomes | combine(dict(rolling_maintenance_open | zip(rolling_maintenance_rows))) }}
        rolling_maintenance_open: []
