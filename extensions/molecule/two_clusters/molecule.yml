---
# A troubled Slurm and a healthy Grid Engine cluster in the same play.
scenario:
  name: two_clusters
