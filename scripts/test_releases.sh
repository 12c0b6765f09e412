#!/usr/bin/env bash
# Tests each named release of torch, and prints its row of the table in docs/architecture.md.
# An install that was not there before is deleted afterwards, as each takes 5 GB.
#
# Usage: test_releases.sh RELEASE...      such as 2.9.1 or conda-forge-2.14.1
set -uo pipefail
cd "$(dirname "$0")/.."
cache="${OPFORGE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/opforge}"
mkdir -p "$cache/logs"

status=0
for release in "$@"; do
  folder="$cache/torch-$release" log="$cache/logs/$release.log"
  [[ -d $folder ]] && was_there=true || was_there=false
  if RUST_TEST_NOCAPTURE=1 make test TORCH="$release" >"$log" 2>&1; then
    calls=$(sed -nE 's/.*\b([0-9]+) calls, ([0-9]+) of them errors; ([0-9]+) overloads.*/\1 | \2 | \3/p' "$log")
    declarations=$(sed -nE 's/.*\b([0-9]+) declarations agree, ([0-9]+) are absent, and ([0-9]+) have.*/\1 | \2 | \3/p' "$log")
    echo "| $release | $calls | $declarations |"
  else
    echo "$release failed: see $log" >&2
    status=1
  fi
  $was_there || rm -rf "$folder"
done
exit $status
