---
all:
  vars:
    labs:
      molecule-slurm: [slurm, --mixed]
      molecule-gridengine: [gridengine]
  children:
    in_labs:
      children:
        slurm:
          vars: { lab: molecule-slurm, hpc_query_host: slurm_head, scheduler: slurm, status: critical }
          hosts:
            slurm_head: { lab_host: head }
            n1:
        gridengine:
          vars: { lab: molecule-gridengine, hpc_query_host: cell_head, scheduler: gridengine, status: ok }
          hosts:
            cell_head: { lab_host: head }
            node1:
