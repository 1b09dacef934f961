---
namespace: hpc
name: scheduler
version: 1.2.0
readme: README.md
authors:
  - The hpc.scheduler contributors
description: Facts, usage and health checks from Slurm, Grid Engine, Torque, OpenPBS and HTCondor
license:
  - GPL-3.0-or-later
tags:
  - monitoring
  - linux
  - hpc
  - slurm
  - gridengine
  - torque
  - openpbs
  - htcondor
build_ignore:
  - .*
  - "*.lock"
  - "*.tar.gz"
  - ansible.cfg
  - extensions
  - pyproject.toml
  - tests
  - tools
