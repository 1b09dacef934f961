---
# Rolling maintenance and the gate's own drains, on a Slurm and a Grid Engine cluster with jobs.
scenario:
  name: maintenance
