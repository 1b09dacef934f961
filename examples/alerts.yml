---
# Prometheus rules for the textfile of the role health_check. They expect a run every 5 minutes.
groups:
  - name: hpc
    rules:
      - alert: HpcReportIsStale
        expr: time() - hpc_collected_timestamp_seconds > 1800
        labels: {severity: critical}
        annotations:
          summary: "The health report of {{ $labels.cluster }} is more than 30 minutes old."

      - alert: HpcReportIsMissing
        expr: absent(hpc_collected_timestamp_seconds)
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: No health report is being scraped.

      - alert: HpcControllerIsDown
        expr: hpc_controller_up == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The scheduler of {{ $labels.cluster }} does not answer."

      # A check is 0 when it is ok, 1 for a warning, 2 when it is unknown, and 3 when it is critical.
      # While the controller is down, the alert above stands for all checks.
      - alert: HpcCheckFails
        expr: hpc_check_status >= 2 unless on (cluster) hpc_controller_up == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The check {{ $labels.check }} is critical or unknown on {{ $labels.cluster }}."

      - alert: HpcNodeIsDown
        expr: hpc_node_unavailable_since_timestamp_seconds{state=~"down|unknown"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is {{ $labels.state }}: {{ $labels.reason }}"

      - alert: HpcNodeIsForgotten
        expr: time() - hpc_node_unavailable_since_timestamp_seconds > 7 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has been out of service for a week: {{ $labels.reason }}"
