---
- name: Stop the scenario's labs
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop each lab
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/../../../tools/lab", stop, "{{ item }}"]
      loop: "{{ labs | list }}"
      register: stopped
      changed_when: stopped.rc == 0
      failed_when: stopped.rc != 0 and 'no lab named' not in stopped.stderr
