#!/usr/bin/env bash
# Makes a new module that gets the last commit from this clone's git URL, and runs the README's program in it.
set -euo pipefail
clone=$(cd "$(dirname "$0")/../.." && pwd)
module=$(go -C "$clone" list -m)
commit=$(git -C "$clone" rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Go looks for commits on branches, and a checkout may have none.
git init -q --bare "$work/sphaera.git"
git -C "$work/sphaera.git" fetch -q --update-shallow "file://$clone" HEAD:refs/heads/main
git -C "$work/sphaera.git" symbolic-ref HEAD refs/heads/main
export GOPRIVATE=$module GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$work/sphaera.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module"

mkdir "$work/mine"
cd "$work/mine"
awk '/^```$/ && inside { exit } inside; /^```go$/ { inside = 1 }' "$clone/README.md" >main.go
go mod init example.com/mine
go get "$module@$commit"
go mod tidy
go run . | tee output
awk '$1 == "accuracy" && $2 > 0.6 { learned = 1 } END { exit !learned }' output
