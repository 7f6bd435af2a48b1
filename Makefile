GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := $(CURDIR)/bin/golangci-lint-$(GOLANGCI_LINT_VERSION)

.PHONY: test lint bench generate

test:
	go test ./...

lint: $(GOLANGCI_LINT)
	go vet ./...
	go -C tools vet ./...
	$(GOLANGCI_LINT) run ./...
	cd tools && $(GOLANGCI_LINT) run ./...

bench:
	go test -p 1 -run '^$$' -bench . ./...

generate:
	set -e; for isa in AVX2 AVX512; do for bits in 32 64; do \
		file=../internal/kernel/$$(echo $$isa | tr A-Z a-z)_float$${bits}_amd64; \
		go -C tools run ./kernelgen -isa $$isa -bits $$bits -pkg kernel -out $$file.s -stubs $$file.go; \
	done; done

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv bin/golangci-lint $@
