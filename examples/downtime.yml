---
# A planned downtime. Run one stage at a time, as root on a head node, with the same variables each time:
#   ansible-playbook -i head, downtime.yml --tags announce
# The stages are announce, wait, stop, prove and reopen. Do your own work between stop and prove.
- name: Take the cluster through a downtime
  hosts: "{{ downtime_head | default('all[0]') }}"
  gather_facts: false
  vars:
    downtime_name: spring
    downtime_start: "2027-03-01 08:00"
    downtime_timezone: local
    downtime_duration: 8h
    downtime_test_user: root # give a plain user where root may not submit jobs
    downtime_wait_timeout: 172800
    # It is on the head node, so that a later stage finds it from any machine.
    downtime_file: /var/lib/hpc-downtime-{{ downtime_name }}.json
    downtime_stopped: "{{ downtime_memory.content | default('') | b64decode | default('[]', true) | from_json }}"
  tasks:
    - name: Keep the window free
      hpc.scheduler.maintenance_window:
        name: "{{ downtime_name }}"
        start_time: "{{ downtime_start }}"
        timezone: "{{ downtime_timezone }}"
        duration: "{{ downtime_duration }}"
        users: ["{{ downtime_test_user }}"]
      register: downtime_window
      tags: [never, announce, wait, stop, prove]

    - name: Show the window, and the jobs that may run into it
      ansible.builtin.debug:
        msg: "{{ downtime_window.msg }}"
      tags: [never, announce]

    # Until then, short jobs may still start.
    - name: Wait for the window to begin
      ansible.builtin.wait_for:
        timeout: "{{ [downtime_window.start_at - now().timestamp() | int + 1, 1] | max }}"
      when: not downtime_window.active
      tags: [never, wait]

    - name: Wait until the nodes are empty
      hpc.scheduler.scheduler_wait:
        nodes: "*"
        empty: true
        wait_timeout: "{{ downtime_wait_timeout }}"
      tags: [never, wait]

    - name: Look for the list of the queues that this downtime has stopped
      ansible.builtin.stat:
        path: "{{ downtime_file }}"
      register: downtime_list
      tags: [never, stop, prove, reopen]

    - name: Read that list
      ansible.builtin.slurp:
        src: "{{ downtime_file }}"
      register: downtime_memory
      when: downtime_list.stat.exists
      tags: [never, stop, prove, reopen]

    # With the queues stopped, no job starts even if the work takes longer than the window.
    - name: Stop the queues
      tags: [never, stop]
      block:
        - name: Find the queues that still start jobs
          hpc.scheduler.queue_state:
            queues: "*"
            scheduling: false
          check_mode: true
          changed_when: false
          register: downtime_open

        - name: Remember them
          ansible.builtin.copy:
            content: "{{ downtime_stopped | union(downtime_open.changed_queues) | sort | to_json }}"
            dest: "{{ downtime_file }}"
            mode: "0644"

        - name: Stop them
          hpc.scheduler.queue_state:
            queues: "{{ downtime_open.changed_queues }}"
            scheduling: false

    # A stopped queue would start no test job, so for this stage only the window keeps the users out.
    - name: Prove the cluster
      tags: [never, prove]
      block:
        - name: Require a window with time left
          ansible.builtin.assert:
            that: downtime_window.active and downtime_window.end_at - now().timestamp() > 900
            fail_msg: The window has not begun, or it ends within 15 minutes. Wait, or raise downtime_duration.
            quiet: true

        - name: Start the queues for the test jobs
          hpc.scheduler.queue_state:
            queues: "{{ downtime_stopped }}"
            scheduling: true

        - name: Run a test job on each node that is in service
          hpc.scheduler.canary_job:
            reservation: "{{ downtime_name }}"
            nodes: "*"
          become: "{{ true if downtime_test_user != 'root' else omit }}"
          become_user: "{{ downtime_test_user }}"
      always:
        - name: Stop the queues again
          hpc.scheduler.queue_state:
            queues: "{{ downtime_stopped }}"
            scheduling: false

    - name: Give the cluster back
      tags: [never, reopen]
      block:
        - name: Start the queues that this downtime has stopped
          hpc.scheduler.queue_state:
            queues: "{{ downtime_stopped }}"
            scheduling: true

        - name: Remove the window
          hpc.scheduler.maintenance_window:
            name: "{{ downtime_name }}"
            state: absent

        - name: Forget the list
          ansible.builtin.file:
            path: "{{ downtime_file }}"
            state: absent
