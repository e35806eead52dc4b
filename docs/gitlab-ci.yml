# A job for .gitlab-ci.yml. The rules and the traffic are named in wafsim.toml.
wafsim-gate:
  image: python:3.12-bookworm
  variables:
    # Replace this with the place that you install wafsim from: a repository, or a wheel.
    WAFSIM_SOURCE: git+https://git.example.com/OWNER/wafsim.git@TAG
    # The baseline's commit must be in the clone.
    GIT_DEPTH: "0"
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  before_script:
    - apt-get update -qq && apt-get install -y -qq --no-install-recommends libmodsecurity3
    - pip install --quiet "$WAFSIM_SOURCE"
  script:
    # A merged results pipeline has the target's changes too, and only it sets the first variable.
    - base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - wafsim gate --baseline "git:$base" --junit gate.xml --markdown gate.md
  artifacts:
    when: always
    expose_as: wafsim gate
    paths: [gate.md]
    reports:
      junit: gate.xml
