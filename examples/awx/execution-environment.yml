---
# Put the archive of `ansible-galaxy collection build` beside this file. Then run:
#   ansible-builder create && podman build context
version: 3
images:
  base_image:
    name: fedora:latest
dependencies:
  python_interpreter: {package_system: python3}
  ansible_core: {package_pip: ansible-core}
  ansible_runner: {package_pip: ansible-runner}
  system: [openssh-clients]
  galaxy:
    collections:
      - {name: hpc-scheduler-1.2.0.tar.gz, type: file}
additional_build_files:
  - {src: hpc-scheduler-1.2.0.tar.gz, dest: .}
