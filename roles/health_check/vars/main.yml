---
health_check_extensions:
  junit: xml
  json: json
  markdown: md
  prometheus: prom
  html: html
health_check_failing:
  never: []
  warning: [warning, unknown, critical]
  unknown: [unknown, critical]
  critical: [unknown, critical]
