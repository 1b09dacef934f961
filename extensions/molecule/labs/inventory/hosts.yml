---
# A host names its lab and its name inside. The lab's own inventory tells how SSH gets there.
all:
  vars:
    lab_register: >-
      {{ lookup('ansible.builtin.env', 'XDG_CACHE_HOME') or ('~/.cache' | expanduser) }}/hpc-scheduler/labs
    health_check_report_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/reports"
  children:
    in_labs:
      vars:
        ansible_host: "{{ lab_host | default(inventory_hostname) }}"
        ansible_user: root
        ansible_pipelining: true
        ansible_python_interpreter: /usr/bin/python3
        ansible_ssh_args: "-F {{ lab_register }}/{{ lab }}/ssh_config"
