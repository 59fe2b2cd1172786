# "make help" lists the targets. build, install, test and dist need only Go; see docs/testing.md for the rest.

VERSION     ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
BINDIR      ?= $(or $(shell go env GOBIN),$(firstword $(subst :, ,$(shell go env GOPATH)))/bin)
AGENT_ARCHS ?= amd64 arm64
PLATFORMS   ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
IMAGE       ?= localhost/tare-tools:dev
PACKAGES    ?= ./...
RUN         ?= .
BENCH       ?= .
RACE        ?=
TESTFLAGS   ?=
PARALLEL    ?= 4
TARE_TOOLS  ?= /opt/tare

export TARE_TOOLS
export PATH := $(TARE_TOOLS)/bin:$(PATH)

# Builds, tests and linters take the same settings, so that each dependency is compiled once for each platform.
export CGO_ENABLED := 0
export GOFLAGS     := -trimpath $(shell go env GOFLAGS)

static   = go build -ldflags "-s -w -X tare/internal/version.stamp=$(VERSION)"
embedded = internal/agent/embed/embedded
archive  = dist/tare-tools.tar
# Make would expand the $ in a regular expression, and the shell its other signs.
quoted   = '$(subst ','\'',$(value $1))'

.DELETE_ON_ERROR:
.PHONY: build install agents dist image generate screenshot test test-race test-vm bench lint cluster-up cluster-down help

build: agents ## build bin/tare, static and with the agents inside
	$(static) -tags agents -o bin/tare ./cmd/tare

install: build ## put tare, and the link that makes it "kubectl tare", in BINDIR
	mkdir -p "$(DESTDIR)$(BINDIR)"
	install bin/tare "$(DESTDIR)$(BINDIR)/tare"
	ln -sf tare "$(DESTDIR)$(BINDIR)/kubectl-tare"

agents: ## build bin/tare-agent-ARCH for each of AGENT_ARCHS, and pack them for embedding
	rm -f $(embedded)/*.gz
	set -e; for arch in $(AGENT_ARCHS); do \
		GOOS=linux GOARCH=$$arch $(static) -o bin/tare-agent-$$arch ./cmd/tare-agent; \
		gzip -nc bin/tare-agent-$$arch >$(embedded)/linux-$$arch.gz; \
	done

dist: build ## build archives and images for PLATFORMS in dist/; with RELEASE_URL, a krew manifest too
	set -e; for platform in $(PLATFORMS); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(static) -tags agents -o bin/$$platform/tare ./cmd/tare; \
	done
	scripts/dist.sh "$(VERSION)" $(PLATFORMS)

image: $(archive) ## build the tools image as an OCI archive (on Debian 12)

$(archive): scripts/image.sh scripts/rootfs.sh scripts/ociarchive/main.go
	scripts/image.sh "$(IMAGE)" $@

generate: ## remake the generated files
	go generate ./...

screenshot: ## retake docs/report.png from the run file FROM (needs chromium)
	@test -n "$(FROM)" || { echo "usage: make screenshot FROM=run.jsonl" >&2; exit 2; }
	mkdir -p bin
	go run ./cmd/tare report --redact --format html "$(FROM)" >bin/report.html
	go run ./scripts/screenshot -width 1000 -scale 1.5 -through '#changes' bin/report.html docs/report.png

test: ## run the tests that match RUN in PACKAGES; those that need more than Go skip
	RACE='$(RACE)' PARALLEL='$(PARALLEL)' TESTFLAGS='$(TESTFLAGS)' scripts/test.sh $(call quoted,RUN) $(PACKAGES)

test-race: RACE := on
test-race: test ## the same, with the race detector on every package that has goroutines; also "make test RACE=on"

test-vm: build ## run the tests in test/vm that match RUN, in Debian's kernel under QEMU
	go test -vet=off -c -tags vm -o bin/vm/vm.test ./test/vm
	test/vm/run.sh bin/tare bin/vm/vm.test -test.v -test.run $(call quoted,RUN)

bench: build ## measure the probes beside their peers, and the method beside the last release; use an idle machine
	TARE_TEST_BINARY=$(CURDIR)/bin/tare go test -count=1 -timeout 90m -benchtime 1x -run '^$$' -bench $(call quoted,BENCH) ./test/bench

lint: ## run go vet, also for macOS and arm64, and the linters for Go, shell and workflows
	go vet -tags vm ./...
	GOOS=linux GOARCH=arm64 go vet -tags agents ./...
	GOOS=darwin GOARCH=arm64 go vet ./...
	golangci-lint run --allow-serial-runners --disable govet ./...
	shellcheck .ci/run .ci/install .ci/check-install .ci/spare $$(git ls-files '*.sh')
	actionlint .github/workflows/*.yaml .github/examples/*.yaml

cluster-up: $(archive) ## start the test clusters a and b (as root)
	TOOLS_IMAGE=$(archive) test/cluster/pair.sh

cluster-down: ## remove the test clusters (as root)
	test/cluster/down.sh --all

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-13s %s\n", $$1, $$2}' Makefile
