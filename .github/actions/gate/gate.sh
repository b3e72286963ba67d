#!/usr/bin/env bash
# The action's inputs arrive as environment variables, so that none is read as shell code.
set -uo pipefail

summary="$(mktemp "$RUNNER_TEMP/driftguard-summary.XXXXXX")"
arguments=(--fail-on "$FAIL_ON" --summary "$summary")
[ -z "${BASELINE:-}" ] || arguments+=(--baseline "$BASELINE")
[ -z "${CONFIG:-}" ] || arguments+=(--config "$CONFIG")
[ -z "${MODEL:-}" ] || arguments+=(--model "$MODEL")

# Wildcards expand, and a space stays part of its path.
IFS=$'\n'
# shellcheck disable=SC2206
arguments+=(-- $LOGS)

# The runner would obey a workflow command in a trace's text.
token="$("$PYTHON" -I -c 'import secrets; print(secrets.token_hex())')"
echo "::stop-commands::$token"
"$PYTHON" -P -m driftguard replay "${arguments[@]}" 2>&1
status=$?
echo "::$token::"

cat "$summary" >>"$GITHUB_STEP_SUMMARY"
exit "$status"
