---
# A job's files are lost with its container, so this hands the verdict to AWX, which passes it to the next job.
- name: Check the cluster
  hosts: all
  gather_facts: false
  vars:
    health_check_fail_on: never
  roles:
    - hpc.scheduler.health_check
  tasks:
    - name: Hand the verdict to AWX # noqa: run-once[task] (all hosts have the same verdict)
      ansible.builtin.set_stats:
        data:
          cluster_status: "{{ health_check_result.status }}"
      run_once: true
