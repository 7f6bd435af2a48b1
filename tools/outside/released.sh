#!/usr/bin/env bash
# Checks the promises to users: what the last release's manual shows still works, and every release's runs still open.
# It takes the names of the parts to run, and by default runs all: programs, commands and runs.
set -euo pipefail
releases=(b63262e 6a60650)
latest=${releases[-1]}
winds=/usr/share/ferret-vis/data/monthly_navy_winds.cdf

clone=$(cd "$(dirname "$0")/../.." && pwd)
module=$(go -C "$clone" list -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
for release in "${releases[@]}"; do
	mkdir "$release"
	git -C "$clone" archive "$release" | tar -x -C "$release"
done
GOBIN=$work/bin go -C "$clone" install ./cmd/sphaera
PATH=$work/bin:$PATH

# blocks LANGUAGE PAGE prints a page's blocks of code.
blocks() {
	awk -v opening="\`\`\`$1" '/^```$/ { inside = 0 } inside; $0 == opening { inside = 1 }' "$2"
}

# The release's examples and its README's program, in a module that uses today's library.
# The tutorials' Go code is that of the examples.
mkdir -p programs/examples/readme
cp -r "$latest"/examples/*/ programs/examples
blocks go "$latest/README.md" >programs/examples/readme/main.go
go -C programs mod init example.com/released 2>/dev/null
go -C programs mod edit -replace "$module=$clone"
go -C programs mod tidy

check_programs() {
	for program in programs/examples/*/; do
		echo "== The release's program $(basename "$program")"
		go -C programs run "./${program#programs/}"
	done
}

# follow NAME runs the commands on its input in a new folder, with the release's data and examples and today's command.
follow() {
	echo "== The commands of the release's $1"
	local commands
	commands=$(grep -v '^go install ')
	test -n "$commands"
	mkdir "$1"
	ln -s "$work/$latest/dataset" "$1/dataset"
	(
		cd "$1"
		bash -ec "go() { command go -C '$work/programs' \"\$@\"; }; $commands"
	)
}

check_commands() {
	for tutorial in "$latest"/docs/tutorials/*.md; do
		blocks sh "$tutorial" | follow "$(basename "$tutorial")"
	done
	{
		echo "cp $winds winds.nc"
		sed -n 's/^    \(sphaera .*\)/\1/p' "$latest/README.md"
	} | follow README.md
}

# check_run OLD_COMMAND TASK MODEL works in an empty folder.
check_run() {
	local old=$1 data=("$work/$latest/dataset/samples/data/zonal_wind.npy" --grid gauss)
	local flags=("${data[@]}" --task "$2" --model "$3" --bandlimit 8 --epochs 100 --patience 100)
	"$old" train "${flags[@]}" --out whole >/dev/null
	"$old" predict whole "${data[@]}" -o then.npy
	sphaera predict whole "${data[@]}" -o now.npy
	"$work/same" then.npy now.npy

	"$old" train "${flags[@]}" --out stopped --checkpoint-every 50ms >/dev/null &
	local training=$!
	until [ -e stopped/checkpoint.safetensors ]; do
		kill -0 "$training"
		sleep 0.02
	done
	kill -TERM "$training"
	wait "$training" || true
	test ! -e stopped/report.json
	sphaera train "${flags[@]}" --out stopped --resume
	test -e stopped/report.json
}

check_runs() {
	go -C "$clone" build -o "$work/same" ./tools/outside/same.go
	for release in "${releases[@]}"; do
		go -C "$release" build -o sphaera ./cmd/sphaera
		for run in forecast/smha-equivariant denoise/smha forecast/mha denoise/static; do
			echo "== A run of $release, $run, predicts as before and resumes"
			mkdir -p "runs/$release/$run"
			(
				cd "runs/$release/$run"
				check_run "$work/$release/sphaera" "${run%/*}" "${run#*/}"
			)
		done
	done
}

[ $# -gt 0 ] || set -- programs commands runs
for part; do
	"check_$part"
done
