---
health_check_policy: {}
health_check_fail_on: critical
health_check_report_dir: ""
health_check_require_available: false
health_check_hosts: false
health_check_drain: false
health_check_drain_max_percent: 25
health_check_canary: false
health_check_canary_user: ""
health_check_canary_options: {}
health_check_cluster_name: ""
health_check_report_formats: [junit, json, markdown, prometheus, html]
health_check_baseline: ""
