#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'TEXT'
Usage: infra/package.sh [--arch x86_64|arm64] [--binaries DIR] [--glibc VERSION] [--out DIR]

Builds and checks intake.zip, reconcile.zip and sweep.zip: in dist/ for x86_64, in dist/arm64/ for arm64.

  --arch      Build only this architecture. Default: x86_64, and arm64 if its Rust target is installed
  --binaries  Build nothing, and zip the three binaries in DIR
  --glibc     The newest glibc that the binaries may require. Default: 2.34, which provided.al2023 has
  --out       The output directory. Default: dist/
TEXT
}

fail() {
  echo "package.sh: $*" >&2
  exit 1
}

root=$(cd "$(dirname "$0")/.." && pwd)
arch='' binaries='' glibc=2.34 out=$root/dist
while (($#)); do
  case $1 in
    --arch) arch=${2:?--arch needs a value} ;;
    --binaries) binaries=${2:?--binaries needs a directory} ;;
    --glibc) glibc=${2:?--glibc needs a version} ;;
    --out) out=${2:?--out needs a directory} ;;
    -h | --help) usage && exit ;;
    *) fail "unknown argument $1. See --help." ;;
  esac
  shift 2
done
[[ $arch =~ ^(x86_64|arm64|)$ ]] || fail "--arch is x86_64 or arm64, not $arch."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$out"
out=$(cd "$out" && pwd)

check() {
  local binary=$1 needs
  [[ -f $binary ]] || fail "$binary does not exist."
  needs=$(readelf --version-info "$binary" | sed -n 's/.*Name: GLIBC_\([0-9.]*\) .*/\1/p' | sort -V | tail -1) ||
    fail "$binary is not a Linux executable."
  [[ $(printf '%s\n' "$needs" "$glibc" | sort -V | tail -1) == "$glibc" ]] ||
    fail "$binary needs glibc $needs, which is newer than $glibc."
  # Stripping removes symbols, but the source paths in panic messages remain.
  if grep -qaE 'addonkeeper_(sandbox|scenario|embedded)|shared/(sandbox|scenario|embedded)/src|dynoxide' "$binary"; then
    fail "$binary holds sandbox code."
  fi
}

# pack ARCH DIRECTORY SUFFIX: zips DIRECTORY/<name>SUFFIX. The same binary gives the same bytes, so an
# unchanged function is not deployed again.
pack() {
  local directory=$out name
  [[ $1 == arm64 ]] && directory=$out/arm64
  for name in intake reconcile sweep; do check "$2/$name$3"; done
  mkdir -p "$directory"
  for name in intake reconcile sweep; do
    install -m 755 "$2/$name$3" "$scratch/bootstrap"
    touch -t 200001010000 "$scratch/bootstrap"
    rm -f "$directory/$name.zip"
    zip -qXj "$directory/$name.zip" "$scratch/bootstrap"
    echo "$directory/$name.zip"
  done
}

# Only this package: building the workspace would add the command line's features to the SDK.
build() {
  (cd "$root" && cargo lambda build --release --locked --package addonkeeper-functions \
    --target "${1/arm64/aarch64}-unknown-linux-gnu" --lambda-dir "$scratch/$1")
  pack "$1" "$scratch/$1" /bootstrap
}

if [[ $binaries ]]; then
  pack "${arch:-x86_64}" "$binaries" ''
  exit
fi

"$root/.ci/install" cargo-lambda
export PATH=$root/.tools/cargo-lambda/bin:$PATH
build "${arch:-x86_64}"
if [[ $arch ]]; then
  exit
elif [[ -d $(rustc --print target-libdir --target aarch64-unknown-linux-gnu) ]]; then
  build arm64
else
  echo "arm64 was not built. It needs: rustup target add aarch64-unknown-linux-gnu" >&2
fi
