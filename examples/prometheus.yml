---
# Writes the metrics for the node exporter's textfile collector. hpc-health.timer runs it every five minutes.
#   ansible-playbook -i localhost, -c local prometheus.yml
- name: Write the cluster's metrics
  hosts: all
  gather_facts: false
  vars:
    health_check_report_dir: /var/lib/prometheus/node-exporter
    health_check_report_formats: [prometheus]
    health_check_fail_on: never
  roles:
    - hpc.scheduler.health_check
