#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'TEXT'
Usage: tests/bench/run.sh [--zips DIR] [--cli FILE] [--bench FILE] [peers|wide [OPTION...]]

Builds the release binaries, installs the peers, and prints the benchmark's tables in Markdown.
Without a part it runs both. `peers --help` and `wide --help` list each part's options.

  --zips   Take intake.zip, reconcile.zip and sweep.zip from DIR, and do not build them
  --cli    Take this addonkeeper program, and do not build it
  --bench  Take this addonkeeper-bench program, and do not build it
TEXT
}

root=$(cd "$(dirname "$0")/../.." && pwd)
zips='' cli='' bench=''
while (($#)); do
  case $1 in
    --zips) zips=$(realpath -e "${2:?--zips needs a directory}") ;;
    --cli) cli=$(realpath -e "${2:?--cli needs a file}") ;;
    --bench) bench=$(realpath -e "${2:?--bench needs a file}") ;;
    peers | wide) break ;;
    -h | --help) usage && exit ;;
    *) echo "run.sh: unknown argument $1. See --help." >&2 && exit 2 ;;
  esac
  shift 2
done

cd "$root"
source .ci/offline.env

if [[ ! $bench ]]; then
  cargo build --locked --package addonkeeper-bench
  bench=target/debug/addonkeeper-bench
fi
[[ " $* " =~ \ (-h|--help)\  ]] && exec "$bench" "$@"
if [[ ! $zips ]]; then
  infra/package.sh --arch x86_64 >&2
  zips=dist
fi
if [[ ! $cli ]]; then
  cargo build --locked --release --package addonkeeper
  cli=target/release/addonkeeper
fi
[[ ${1-} == wide ]] || .ci/install peer-python peer-node peer-eksupgrade tofu >&2

functions=.tools/bench/functions
mkdir -p "$functions"
for name in intake reconcile sweep; do
  python3 -m zipfile --extract "$zips/$name.zip" "$functions"
  install -m 755 "$functions/bootstrap" "$functions/$name"
done
exec "$bench" --functions "$functions" --cli "$cli" "$@"
