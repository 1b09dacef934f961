---
galaxy_info:
  author: The hpc.scheduler contributors
  description: Ask each cluster's scheduler once, and give every host the facts
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
