---
- name: Maintain nodes through an interruption and a failure
  hosts: slurm_head,cell_head
  gather_facts: false
  vars:
    log: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/{{ lab }}.log"
  tasks:
    - name: Install the stand-in for a reboot
      ansible.builtin.copy:
        src: lab-reboot
        dest: /usr/local/bin/lab-reboot
        mode: "0755"

    # The first node's job ends only after its drain. The second node's runs on, under someone else's drain.
    - name: Start the jobs, and drain the second node by hand # noqa: risky-shell-pipe (loops poll the pipes)
      ansible.builtin.shell: |
        set -e
        for number in 1 2 3 4; do echo 0 > /run/booted-{{ prefix }}$number; done
        cat > /usr/local/bin/lab-job <<'END'
        #!/bin/sh
        until {{ list_drained }} | grep -q {{ prefix }}1 && [ "$(hostname)" = {{ prefix }}1 ]; do sleep 2; done
        sleep 4
        touch /var/tmp/job-ended
        END
        chmod 755 /usr/local/bin/lab-job
        for node in {{ prefix }}1 {{ prefix }}2; do {{ submit }}; done
        timeout 60 sh -c "until [ \$({{ list_running }} | wc -l) = 2 ]; do sleep 0.5; done"
        {{ drain_by_hand }}
      changed_when: true

    - name: Interrupt the run, which leaves its nodes drained
      ansible.builtin.import_tasks: tasks/run.yml
      vars:
        run: interrupted
        expected: 1 2 3 4 jobs 2 boots
        lines: ["1. NODE[3-4] (empty)", Interrupt the run]

    - name: Pick them up again, and stop at the node that fails
      ansible.builtin.import_tasks: tasks/run.yml
      vars:
        run: failing
        expected: 2 3 jobs 2 boots booted-1 booted-4
        lines:
          - "Picked up from an earlier run: NODE[1,3-4]"
          - "Done: NODE[1,4]"
          - "Left alone: NODE2 (draining"
          - "Failed: NODE3 (tasks: No space left for the new kernel)"
          - "Still drained: NODE3"

    - name: Read the failed node's reason
      hpc.scheduler.node_info:
        names: "{{ prefix }}3"
      register: third
      failed_when: >-
        not third.nodes[0].reason.startswith('FAILED (tasks): rolling maintenance') or third.nodes[0].claim.failed_step != 'tasks'

- name: Let the gate drain a node that lacks a mount, and resume it once that is back
  hosts: n4,node4
  gather_facts: false
  vars:
    health_check_drain: true
    health_check_drain_max_percent: 50
    health_check_fail_on: never
    health_check_report_dir: ""
    health_check_policy:
      expect:
        mounts: [/mnt]
    facts_gather_subset: [min]
  tasks:
    - name: Run the gate without the mount
      ansible.builtin.import_role:
        name: hpc.scheduler.health_check

    - name: Find the node drained, and mend it
      ansible.builtin.shell: "{{ list_drained }}; mount -t tmpfs none /mnt"
      register: seen
      changed_when: true
      failed_when: >-
        seen.stdout_lines != [prefix ~ 2, prefix ~ 3, prefix ~ 4]
        or ansible_facts.hpc.node.reason != 'health_check: host_mounts'

    - name: Run the gate with the mount
      ansible.builtin.import_role:
        name: hpc.scheduler.health_check

    - name: Find only the other drains # noqa: command-instead-of-shell (Grid Engine's is a pipe)
      ansible.builtin.shell: "{{ list_drained }}"
      register: seen
      changed_when: false
      failed_when: seen.stdout_lines != [prefix ~ 2, prefix ~ 3] or not ansible_facts.hpc.node.available
