---
- name: Give every host the facts
  hosts: in_labs
  gather_facts: false
  roles:
    - hpc.scheduler.facts
  tasks:
    - name: Each has the cluster's figures and its own node
      ansible.builtin.assert:
        that:
          - ansible_facts.hpc.jobs.counts.total == 36
          - ansible_facts.hpc.node.state | default(none) == states[inventory_hostname]
      vars:
        states: { head: null, n1: mixed, n3: draining, n4: drained }

- name: Pass the gate where the faults are waived, on the hosts that are available
  hosts: n1,n3
  gather_facts: false
  tasks:
    - name: Run the gate
      block:
        - name: Check the cluster and this host
          ansible.builtin.import_role:
            name: hpc.scheduler.health_check
          vars:
            health_check_require_available: true
            health_check_policy:
              waivers:
                - nodes: n[3-5]
      rescue:
        - name: Keep the cause
          ansible.builtin.set_fact:
            refusal: "{{ ansible_failed_result.msg }}"

    - name: Only the draining host failed
      ansible.builtin.assert:
        that:
          - health_check_result.status == 'warning'
          - health_check_result.waived | length == 3
          - refusal | default('') == expected[inventory_hostname]
      vars:
        expected: { n1: "", n3: "n3 is draining: bad|dimm State=IDLE slot 3" }

- name: Look at every host, before and right after a slurmd dies
  hosts: in_labs
  gather_facts: false
  vars:
    health_check_hosts: true
    health_check_policy:
      waivers:
        - check: nodes_unavailable
  tasks:
    - name: Pass the gate, with a test job that alice submits
      ansible.builtin.import_role:
        name: hpc.scheduler.health_check
      vars:
        health_check_canary: true
        health_check_canary_user: alice
        health_check_canary_options:
          nodes: [g2]
          wait_timeout: 30
          command: test "$(id -un)" = alice
        ansible_become_method: su

    - name: The hosts and the test job were judged
      ansible.builtin.assert:
        that: "['host_daemon', 'host_disk', 'host_unreachable', 'canary'] is subset(health_check_result.passed)"

    - name: Kill this host's slurmd
      ansible.builtin.shell: kill -9 "$(cat /run/slurmd-{{ inventory_hostname }}.pid)"
      changed_when: true
      when: inventory_hostname in ['n1', 'n4']

    - name: Run the gate
      block:
        - name: Check the cluster and its hosts
          ansible.builtin.import_role:
            name: hpc.scheduler.health_check
      rescue:
        - name: Keep the cause
          ansible.builtin.set_fact:
            refusal: "{{ ansible_failed_result.msg }}"

    - name: The gate failed, although the controller still counts on n1
      ansible.builtin.assert:
        that:
          - refusal == expected
          - hostvars.n1.ansible_facts.hpc.node.available
      vars:
        expected: "CRITICAL: On n[1,4], slurmd is not running"
