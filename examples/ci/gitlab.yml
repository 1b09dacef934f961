---
# A job for .gitlab-ci.yml. GitLab shows each check as a test.
health:
  script:
    - ansible-playbook -i head, gate.yml
  artifacts:
    when: always
    paths: [reports]
    reports:
      junit: reports/*.xml
