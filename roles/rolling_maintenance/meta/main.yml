---
galaxy_info:
  author: The hpc.scheduler contributors
  description: Drain, maintain, check and resume nodes, a few at a time
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
