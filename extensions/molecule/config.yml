---
prerun: false
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/../labs/inventory
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory
  playbooks:
    create: ../labs/create.yml
    destroy: ../labs/destroy.yml
scenario:
  test_sequence: [destroy, create, converge, destroy]
