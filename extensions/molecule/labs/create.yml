---
- name: Start the scenario's labs
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start each lab
      ansible.builtin.command:
        argv: "{{ [playbook_dir ~ '/../../../tools/lab', 'start', '--name', item.key] + item.value }}"
        creates: "{{ lab_register }}/{{ item.key }}/lab.json"
      loop: "{{ labs | dict2items }}"
