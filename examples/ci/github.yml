---
# A workflow for .github/workflows. GitHub shows the verdict as the job's summary.
"on":
  schedule:
    - cron: 0 * * * *
jobs:
  health:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - run: ansible-playbook -i head, gate.yml
      - if: always()
        run: cat reports/*.md >> "$GITHUB_STEP_SUMMARY"
