name: wafsim gate
description: Fail the build if a change of WAF rules costs more, blocks honest users or misses attacks.

inputs:
  traffic:
    description: Files, directories or globs of traffic, one a line. Default is the settings file's.
  rules:
    description: The rules, one path a line. Default is the settings file's.
  baseline:
    description: >-
      Rules (one path a line), a saved run or git:REF. "auto" is the base of the pull request, or
      the commit before the push. Empty leaves it to the settings file.
    default: auto
  max-cost-increase:
    description: The budget for the total cost, in percent.
  arguments:
    description: Further arguments for wafsim gate, one a line, such as --paranoia=2.
  working-directory:
    description: Where to run.
    default: .
  install-library:
    description: Install libmodsecurity with apt. Without it, the native engine models the cost.
    default: "true"
  upload-sarif:
    description: Send the findings to code scanning, which needs the permission security-events.
    default: "false"

outputs:
  markdown:
    description: The path of the report for a pull request.
    value: ${{ steps.gate.outputs.markdown }}
  junit:
    description: The path of the JUnit XML.
    value: ${{ steps.gate.outputs.junit }}
  sarif:
    description: The path of the SARIF.
    value: ${{ steps.gate.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install libmodsecurity
      if: inputs.install-library == 'true' && runner.os == 'Linux'
      shell: bash
      run: |
        as_root() { if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi; }
        as_root apt-get update -qq
        as_root apt-get install -y -qq --no-install-recommends libmodsecurity3

    - id: install
      name: Install wafsim
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/wafsim"
        "$RUNNER_TEMP/wafsim/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
        echo "command=$RUNNER_TEMP/wafsim/bin/wafsim" >> "$GITHUB_OUTPUT"

    - id: base
      name: Fetch the baseline
      if: inputs.baseline == 'auto'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMIT: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
      run: |
        # A new branch, or a run by hand, has no commit before it: take the default branch.
        case $COMMIT in *[!0]*) ;; *) COMMIT="" ;; esac
        if [ -z "$COMMIT" ] || ! git cat-file -e "$COMMIT^{commit}" 2>/dev/null; then
          options=(--quiet --no-tags)
          [ "$(git rev-parse --is-shallow-repository)" = false ] || options+=(--depth=1)
          git fetch "${options[@]}" origin -- "${COMMIT:-HEAD}"
          COMMIT=$(git rev-parse FETCH_HEAD)
        fi
        echo "baseline=git:$COMMIT" >> "$GITHUB_OUTPUT"

    - id: gate
      name: Gate the rules
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        WAFSIM: ${{ steps.install.outputs.command }}
        TRAFFIC: ${{ inputs.traffic }}
        RULES: ${{ inputs.rules }}
        BASELINE: ${{ steps.base.outputs.baseline || inputs.baseline }}
        MAX_COST_INCREASE: ${{ inputs.max-cost-increase }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/wafsim-reports.XXXXXX")
        command=("$WAFSIM" gate)
        add() {
          while IFS= read -r line; do
            [ -z "$line" ] || command+=("$1$line")
          done <<< "$2"
        }
        add --rules= "$RULES"
        add --baseline= "$BASELINE"
        add --max-cost-increase= "$MAX_COST_INCREASE"
        add "" "$ARGUMENTS"
        command+=(--markdown="$reports/gate.md" --junit="$reports/gate.xml")
        command+=(--sarif="$reports/gate.sarif" --)
        add "" "$TRAFFIC"

        # The log shows text from traffic, which the runner must not take for its commands.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        status=0
        "${command[@]}" 2>&1 || status=$?
        echo "::$token::"

        if [ -f "$reports/gate.sarif" ]; then
          cat "$reports/gate.md" >> "$GITHUB_STEP_SUMMARY"
          printf '%s\n' "markdown=$reports/gate.md" "junit=$reports/gate.xml" \
            "sarif=$reports/gate.sarif" >> "$GITHUB_OUTPUT"
        fi
        exit "$status"

    - name: Upload the SARIF
      if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.gate.outputs.sarif != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.gate.outputs.sarif }}
        category: wafsim-gate
