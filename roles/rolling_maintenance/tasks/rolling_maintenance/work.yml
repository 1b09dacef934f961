---
# The next pick reads how each host has fared. One that Ansible loses on the way counts as failed.
- name: Work on the empty nodes
  any_errors_fatal: false
  ignore_errors: false
  ignore_unreachable: false
  block:
    - name: Have the host prove which node it is, and gather facts for the tasks
      hpc.scheduler._maintenance_host:
        step: begin

    # As a loop's item, the file's name is known to an import in that file too.
    - name: Run the tasks
      ansible.builtin.include_tasks: "{{ rolling_maintenance_file }}"
      loop: "{{ rolling_maintenance_run.files }}"
      loop_control:
        loop_var: rolling_maintenance_file

    - name: Check that the node is still drained
      hpc.scheduler._maintenance:
        step: inspect
      delegate_to: "{{ rolling_maintenance_query_host }}"
      when: rolling_maintenance_run.files is truthy

    - name: Run the handlers while the node is out
      ansible.builtin.meta: flush_handlers

    - name: Check that again, and wait for a reboot by the scheduler
      hpc.scheduler._maintenance:
        step: inspect
        reboot: true
      delegate_to: "{{ rolling_maintenance_query_host }}"

    - name: See any reboot through, and check the host
      hpc.scheduler._maintenance_host:
        step: finish
  rescue:
    - name: Keep the cause
      hpc.scheduler._maintenance_host:
        step: keep_cause
