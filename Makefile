# conda-forge's build is installed there if it is missing. To use your own, give its path.
GOLANGCI_LINT ?= $(HOME)/.cache/sphaera-lint/bin/golangci-lint
# In a shared cache, findings keep the paths of another checkout. Once that is gone, its nolint comments go unseen.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache
# The peers' Python: docs/performance.md says how to set one up.
PYTHON ?= $(firstword $(wildcard $(HOME)/.cache/sphaera-peers/bin/python) python3)

.PHONY: test test-arm64 test-mpi test-xla test-race test-race-quick test-lean test-binary test-module test-released cross release lint bench bench-peers card-programs generate

# The slowest packages start first, so that none is left to run alone at the end.
test:
	go test -timeout 30m ./cmd/sphaera ./train/job ./examples ./train/experiment ./ops ./...

# The NEON kernels and all that stands on them directly, under Debian's qemu-user.
test-arm64:
	CGO_ENABLED=0 GOARCH=arm64 go test -short -exec qemu-aarch64 -skip /plain ./internal/simd/kernel ./internal/simd/fft ./internal/simd/linalg ./sphere

# Real ranks on this machine. It needs Debian's libopenmpi-dev and openmpi-bin.
test-mpi:
	go test -tags mpi -run 'MPI|Rank' ./cmd/sphaera ./train/mpi

# Without DEVICE, this builds XLA's plugin for the CPU, which has four devices.
DEVICE ?= $$(tools/xla/cpu-plugin)
DEVICES ?= 4
test-xla:
	set -e; device=$(DEVICE); export SPHAERA_DEVICE=$$device SPHAERA_DEVICES=$(DEVICES); \
	go test -tags xla -timeout 30m ./internal/backend/xla; \
	go test -tags xla -timeout 30m -run Device ./train/models ./cmd/sphaera

# These are the packages where goroutines share state, or share out work.
CONCURRENT := ./internal/system/atomicfile ./internal/system/library ./internal/simd/parallel ./internal/simd/linalg \
	./internal/codec/netcdf ./internal/codec/npy ./internal/codec/stored ./internal/codec/zarr \
	./internal/backend ./internal/backend/cpu/... ./sphere ./ops ./graph ./graph/gradcheck ./attention \
	./dataset ./dataset/shallowwater ./dataset/internal/album ./dataset/internal/cf ./dataset/internal/remap \
	./train ./train/internal/interpolate ./train/internal/problem ./train/score
WHOLE_RUNS := ./train/job ./cmd/sphaera
# The plain kernels share work as the others do, and are very slow under the detector. So are the libraries
# that draw and compress a picture, which no two goroutines share. All of our own code in those tests is watched.
UNWATCHED := math compress/... image/... golang.org/x/image/... github.com/golang/freetype/...
# These are large, and the tests spend no time in them, so optimising them is not worth its time.
UNOPTIMISED := gorgonia.org/... google.golang.org/... github.com/gogo/... github.com/apache/... codeberg.org/go-pdf/... net/...
RACE := go test -race -short -timeout 30m $(UNWATCHED:%=-gcflags '%=-race=false -dwarf=false') \
	$(UNOPTIMISED:%=-gcflags '%=-N -l -dwarf=false')
test-race:
	$(RACE) -skip /plain $(CONCURRENT) $(WHOLE_RUNS)

# Finite differences repeat, thousands of times, the passes that the CPU back end's suite makes once.
# The other repetitive tests run the same loops as their neighbours, at the sizes of a limit or on many more cases.
# Most whole runs differ only in what one goroutine does, so these are chosen: they reach every place that shares state.
REPETITIVE := FirstAndSecondDerivatives|MatchDenseSums|GradientsOnATapeMachine|MostRings|ShareAHash|IntervalCovers|OneMethodForAll
JOBS := Rank|RolloutInTheGraph|TimeLimit|Streams|MembersRepeat|EvaluationMatches|FinerTarget|ClassesAreWritten|RunsExport
COMMANDS := AnalyzeAndSynthesize|Spectr|Signal|Closed|Regrid|Interrupt|ScorePairs
test-race-quick:
	$(RACE) -skip '$(REPETITIVE)|/plain' $(CONCURRENT)
	$(RACE) -run '$(JOBS)|$(COMMANDS)' $(WHOLE_RUNS)

test-lean:
	tools/outside/lean.sh

test-binary:
	tools/outside/binary.sh

test-module:
	tools/outside/module.sh

test-released:
	tools/outside/released.sh

TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
PACKAGES ?= ./...
cross:
	set -e; for target in $(TARGETS); do \
		CGO_ENABLED=0 GOOS=$${target%/*} GOARCH=$${target#*/} go build $(PACKAGES); \
	done

release: lint test test-arm64 test-mpi test-xla test-race test-lean test-binary test-module test-released cross
	CGO_ENABLED=0 go test -short ./...

# golangci-lint, which includes vet, checks the bindings to MPI and XLA too, and so needs MPI's headers.
# With the tags in a flag of its own, it would analyse every library again.
TAGGED := ./train/mpi ./train/models ./internal/backend/xla ./cmd/sphaera
lint: $(GOLANGCI_LINT)
	go vet ./...
	go -C tools vet ./...
	$(GOLANGCI_LINT) run ./...
	GOFLAGS="$$(go env GOFLAGS) -tags=mpi,xla" $(GOLANGCI_LINT) run $(TAGGED)
	cd tools && $(GOLANGCI_LINT) run ./...

bench:
	go test -p 1 -run '^$$' -bench . ./...

bench-peers:
	$(PYTHON) -B tools/peers/ratios.py

# What tools/peers/card.py runs, so that the machine with the card needs no Go.
card-programs:
	go test -c -tags xla -ldflags '-s -w' -o bin/card/ ./internal/backend/xla ./train/models ./cmd/sphaera ./train

generate:
	go -C tools build -o ../bin/ ./kernelgen
	set -e; cd tools; for target in AVX2/amd64 AVX512/amd64 NEON/arm64; do for bits in 32 64; do \
		isa=$${target%/*}; file=../internal/simd/kernel/$$(echo $$isa | tr A-Z a-z)_float$${bits}_$${target#*/}; \
		../bin/kernelgen -isa $$isa -bits $$bits -pkg kernel -out $$file.s -stubs $$file.go; \
	done; done

$(HOME)/.cache/sphaera-lint/bin/golangci-lint:
	micromamba create -q -y -p $(HOME)/.cache/sphaera-lint -c conda-forge golangci-lint=2.12.2
