---
all:
  vars:
    labs:
      molecule-ssh: [slurm, --suite, trixie, --mixed]
  children:
    in_labs:
      vars:
        lab: molecule-ssh
        hpc_query_host: head
      hosts:
        n1:
        n3:
        n4:
        head:
