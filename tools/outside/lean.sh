#!/usr/bin/env bash
# Builds examples/serve as a service would, checks what it links, and has it predict from a stored run.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

CGO_ENABLED=0 go build -tags lean -o "$work/lean" ./examples/serve
go build -o "$work/full" ./examples/serve

unwanted='gonum.org/v1/plot|purego|klauspost|lz4|image/(png|jpeg)$|net/http$|internal/codec/(netcdf|zarr|grib|fits)'
if CGO_ENABLED=0 go list -tags lean -deps ./examples/serve | grep -E "$unwanted"; then
	echo "the lean build links these" >&2
	exit 1
fi
if ldd "$work/lean" >/dev/null 2>&1; then
	echo "the lean build is not static" >&2
	exit 1
fi

run=train/job/testdata/format3/segment
request='{"input": {"Shape": [1, 1, 7, 12], "Data": ['$(seq -s , 84)']}}'
"$work/lean" "$run" <<<"$request" >"$work/answer"
grep -q '"output"' "$work/answer"
"$work/full" "$run" <<<"$request" | cmp - "$work/answer"
