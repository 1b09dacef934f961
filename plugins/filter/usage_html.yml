---
DOCUMENTATION:
  name: usage_html
  short_description: Render an HPC cluster's usage as an HTML page with charts
  version_added: 1.1.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - The page shows utilisation over time, the top users and accounts, waits by queue and the least efficient large
      users. Each chart is inline SVG, and has its table beside it.
    - The page is one file. It has no scripts and loads nothing, and names from the cluster stay text.
    - Utilisation needs a result that was clipped. Otherwise the first chart shows slot hours.
  positional: name
  options:
    _input:
      description: >-
        A registered result of M(hpc.scheduler.usage_info), whose C(breakdowns) include C(user), C(account), C(queue)
        and C(day).
      type: dict
      required: true
    name:
      description: The cluster's name, for the heading.
      type: str

EXAMPLES: |
  - name: Sum this month's usage for the page
    hpc.scheduler.usage_info:
      period: this_month
      clip: true
      breakdowns: [user, account, queue, day]
    register: usage

  - name: Make the page
    ansible.builtin.set_fact:
      usage_page: "{{ usage | hpc.scheduler.usage_html('hpc1') }}"

RETURN:
  _value:
    description: The HTML text.
    type: str
