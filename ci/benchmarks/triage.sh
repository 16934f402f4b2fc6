#!/usr/bin/env bash
# Triage of 30 runs of 100,000 results on two cores, beside `harness report` on each of the runs.
# Fails past 15 s or 1 GB, or if ten times the signatures cost more than twelve times as much.
set -euo pipefail
: "${HARNESS:?set HARNESS to a release build}"
"$(dirname "$0")/../setup" time
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/expectations" "$work"/run-{10..39}

# 50,000 tests on two devices, over ten driver versions. One test in 20 has one of 50 bugs, each
# with its own versions, and one in 1,000 is flaky.
awk -v work="$work" 'BEGIN {
  for (run = 0; run < 30; run++) {
    out = work "/run-" (run + 10) "/journal.jsonl"
    version = int(run / 3)
    device = "{\"id\":\"hip:%d\",\"type\":\"gpu\",\"key\":\"hip:%s#0\",\"name\":\"%s\",\"arch\":\"%s\",\"driver\":\"6." version ".40000\"}"
    printf "{\"format\":1,\"run\":{\"planned\":100000,\"devices\":[" device "," device "]}}\n",
      0, "gfx90a", "gfx90a", "gfx90a", 1, "gfx1031", "gfx1031", "gfx1031" > out
    for (t = 0; t < 50000; t++)
      printf "{\"plan\":{\"suite\":\"s\",\"test\":\"area-%d/test-%d.cpp\",\"digest\":\"%016x\",\"slots\":[[null,[0]],[null,[1]]]}}\n", t % 97, t, t > out
    for (slot = 0; slot < 100000; slot++) {
      t = int(slot / 2)
      bug = int(t / 20) % 50
      fails = t % 20 == 0 && (version + bug) % 10 < 4 || t % 1000 == 1 && (run + slot) % 4 == 0
      result = "\"passed\",\"verdict\":\"PASS\",\"passes\":1"
      if (fails)
        result = sprintf("\"failed\",\"verdict\":\"FAIL\",\"passes\":0,\"reason\":\"at %d: error -%d\",\"signature\":\"at N: error -%d\",\"detail\":{\"log\":\"logs/%d.log\"}", slot + run, bug + 2, bug + 2, slot)
      printf "{\"start\":%d}\n{\"result\":[%d,{\"outcome\":%s,\"attempts\":1,\"seconds\":0.25}]}\n", slot, slot, result > out
    }
    print "{\"end\":{\"seconds\":1,\"problems\":[]}}" > out
    close(out)
  }
}'

# Runs a command on two cores, prints its figures, and leaves them in $seconds, $busy and $kilobytes.
measure() {
  local name=$1
  shift
  /usr/bin/time -o "$work/time" -f '%e %U %M' taskset -c 0,1 "$@" >"$work/output"
  read -r seconds busy kilobytes <"$work/time"
  printf '%-26s %6s s, %6s s of user time, %4d MB\n' "$name" "$seconds" "$busy" $((kilobytes / 1000))
}

within_limits() {
  grep -q "$1" "$work/output" || { echo "triage did not say: $1" >&2; exit 1; }
  ((${seconds%[.,]*} < 15 && kilobytes < 1000000)) || { echo "over 15 s or 1 GB" >&2; exit 1; }
}

# shellcheck disable=SC2016
measure 'report, 30 times' sh -c 'for run; do "$0" report "$run" || [ $? = 1 ] || exit; done' "$HARNESS" "$work"/run-*
measure 'triage --write' "$HARNESS" triage "$work"/run-* --expectations "$work/expectations" --write
within_limits '3000000 results: 50 groups of failures, 50 unexpected'
measure 'triage, with those rules' "$HARNESS" triage "$work"/run-* --expectations "$work/expectations"
within_limits '3000000 results: 50 groups of failures, 0 unexpected'

# Each test fails in its own way, so there are as many groups and rules as tests.
signatures() {
  mkdir "$work/many-$1"
  awk -v tests="$1" 'BEGIN {
    printf "{\"format\":1,\"run\":{\"planned\":%d,\"devices\":[{\"id\":\"hip:0\",\"type\":\"gpu\",\"driver\":\"6.0\"}]}}\n", tests
    for (t = 0; t < tests; t++)
      printf "{\"plan\":{\"suite\":\"s\",\"test\":\"area-%d/test-%d.cpp\",\"digest\":\"\",\"slots\":[[null,[0]]]}}\n", t / 100, t
    for (t = 0; t < tests; t++)
      printf "{\"result\":[%d,{\"outcome\":\"failed\",\"verdict\":\"FAIL\",\"attempts\":1,\"passes\":0,\"seconds\":1,\"signature\":\"error -%d\"}]}\n", t, t + 2
    print "{\"end\":{\"seconds\":1,\"problems\":[]}}"
  }' >"$work/many-$1/journal.jsonl"
  measure "$1 signatures" "$HARNESS" triage "$work/many-$1" --expectations "$work/rules-$1" --write
}
signatures 5000
within_limits "5000 groups of failures"
few=$busy
signatures 50000
awk -v few="$few" -v many="$busy" 'BEGIN { exit many > 12 * few }' ||
  { echo "ten times the signatures cost more than twelve times as much" >&2; exit 1; }
within_limits "50000 groups of failures"
