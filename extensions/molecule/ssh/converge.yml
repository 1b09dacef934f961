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
