---
galaxy_info:
  author: The hpc.scheduler contributors
  description: Judge each cluster's health, write reports, and fail the play on findings
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
