#!/usr/bin/env bash
# Builds the command without cgo, and runs compare in an empty folder.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

CGO_ENABLED=0 go -C "$(dirname "$0")/../.." build -o "$work/sphaera" ./cmd/sphaera
mkdir "$work/empty"
cd "$work/empty"
../sphaera compare | tee ../table
grep -q '^smha-equivariant ' ../table
