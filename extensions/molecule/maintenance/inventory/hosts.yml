---
all:
  vars:
    labs:
      molecule-drain-slurm: [slurm, --suite, trixie, --no-accounting, --config, RebootProgram=/usr/local/bin/lab-reboot]
      molecule-drain-cell: [gridengine, --suite, trixie]
  children:
    in_labs:
      children:
        slurm:
          vars:
            lab: molecule-drain-slurm
            hpc_query_host: slurm_head
            prefix: "n"
            nodes: n1,n2,n3,n4
            submit: sbatch -o /dev/null -w "$node" /usr/local/bin/lab-job
            drain_by_hand: scontrol update nodename=n2 state=drain reason="rolling maintenance panel"
            list_drained: sinfo -hN -p long -t drain -o %N
            list_running: squeue -h -t running -o %N
          hosts:
            slurm_head: { lab_host: head }
            n4:
        gridengine:
          vars:
            lab: molecule-drain-cell
            hpc_query_host: cell_head
            prefix: node
            nodes: node1,node2,node3,node4
            submit: qsub -b y -j y -o /dev/null -l hostname="$node" /usr/local/bin/lab-job
            drain_by_hand: qmod -d all.q@node2
            list_drained: qselect -qs d | cut -d @ -f 2 | sort
            list_running: qstat -u '*' -s r | grep -o 'node[0-9]'
          hosts:
            cell_head: { lab_host: head }
            node4:
