---
# The work on one empty node, for Debian and Ubuntu.
- name: Upgrade the packages # noqa: command-instead-of-module (the module needs python3-apt on each node)
  ansible.builtin.shell: apt-get update && apt-get --yes -o Dpkg::Options::=--force-confold upgrade
  environment:
    DEBIAN_FRONTEND: noninteractive
  changed_when: true

- name: See whether the upgrade needs a reboot
  ansible.builtin.stat:
    path: /run/reboot-required
  register: marker

- name: Have the role reboot this node if it does
  ansible.builtin.set_fact:
    rolling_maintenance_reboot: "{{ marker.stat.exists }}"
