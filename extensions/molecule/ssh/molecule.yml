---
# Both roles over real SSH, on several hosts of one troubled Slurm cluster.
scenario:
  name: ssh
