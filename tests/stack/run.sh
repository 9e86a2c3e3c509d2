#!/usr/bin/env bash
# Deploys the shipped templates and debug builds of the functions to ministack. README.md describes the coverage.
set -euo pipefail
cd "$(dirname "$0")/../.."
source .ci/offline.env
.ci/install aws ministack tofu

# The whole workspace, as in `cargo test --workspace`, so that no dependency is built twice.
"${CARGO:-cargo}" build --locked --workspace --bins

zips=$(mktemp -d)
trap 'rm -rf "$zips"' EXIT
# These run on this machine, so its glibc is the limit.
infra/package.sh --binaries "${CARGO_TARGET_DIR:-target}/debug" --out "$zips" \
  --glibc "$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)" >/dev/null

# The tests mostly wait, so they share the cores.
ADDONKEEPER_ZIPS=$zips "${CARGO:-cargo}" test --locked --workspace --lib -- --ignored --test-threads 3 "stack::${1:-}"
