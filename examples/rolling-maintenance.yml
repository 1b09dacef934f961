---
# Maintains Slurm nodes a few at a time. The collection only reads: the two scontrol commands are this play's own.
#   ansible-playbook -i cluster.yml -l queue_batch -e hpc_query_host=head -e maintenance_tasks=reboot.yml THIS_FILE
# maintenance_tasks is a file with your work, which ends in a reboot.
- name: Maintain nodes a few at a time
  hosts: all
  serial: "{{ maintenance_batch | default(2) }}"
  gather_facts: false
  any_errors_fatal: true
  vars:
    maintenance_reason: rolling maintenance
    maintenance_sleep: "{{ maintenance_poll_s | default(30) }}"
  tasks:
    - name: Look at the batch's nodes
      hpc.scheduler.node_info:
        names: "{{ ansible_play_batch }}"
      register: before
      delegate_to: "{{ hpc_query_host }}"
      run_once: true

    - name: Claim those that are in service, or that an earlier run of this play drained
      ansible.builtin.set_fact:
        ours: >-
          {{ (before.nodes | selectattr('available') | list
              + before.nodes | selectattr('reason', 'eq', maintenance_reason) | list) | map(attribute='name') | list }}

    - name: Maintain the claimed nodes
      when: ours | length > 0
      block:
        - name: Drain them
          ansible.builtin.command:
            argv: [scontrol, update, "nodename={{ ours | join(',') }}", state=drain, "reason={{ maintenance_reason }}"]
          changed_when: true
          delegate_to: "{{ hpc_query_host }}"
          run_once: true

        - name: Wait until their jobs have ended
          hpc.scheduler.scheduler_wait:
            nodes: "{{ ours }}"
            empty: true
            wait_timeout: 172800
            sleep: "{{ maintenance_sleep }}"
          delegate_to: "{{ hpc_query_host }}"
          run_once: true

        - name: Note the time
          ansible.builtin.set_fact:
            emptied_at: "{{ now(utc=true, fmt='%Y-%m-%dT%H:%M:%S') }}"

        - name: Do the work
          ansible.builtin.include_tasks: "{{ maintenance_tasks }}"
          when: inventory_hostname in ours

        - name: Wait until the controller has seen them boot
          hpc.scheduler.scheduler_wait:
            nodes: "{{ ours }}"
            booted_after: "{{ emptied_at }}"
            sleep: "{{ maintenance_sleep }}"
          delegate_to: "{{ hpc_query_host }}"
          run_once: true

        - name: Look again, since someone may have drained one meanwhile
          hpc.scheduler.node_info:
            names: "{{ ours }}"
          register: after
          delegate_to: "{{ hpc_query_host }}"
          run_once: true

        - name: Keep those that still carry our reason
          ansible.builtin.set_fact:
            still_ours: "{{ after.nodes | selectattr('reason', 'eq', maintenance_reason) | map(attribute='name') | list }}"

    - name: Return them to service
      when: ours | length > 0 and still_ours | length > 0
      delegate_to: "{{ hpc_query_host }}"
      run_once: true
      block:
        - name: Resume them
          ansible.builtin.command:
            argv: [scontrol, update, "nodename={{ still_ours | join(',') }}", state=resume]
          changed_when: true

        - name: Prove that they are back
          hpc.scheduler.scheduler_wait:
            nodes: "{{ still_ours }}"
            node_states: [idle, mixed, allocated]
            wait_timeout: 600
            sleep: "{{ maintenance_sleep }}"
