GO ?= go
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^const Number = "\(.*\)"/\1/p' internal/base/version/version.go)
# The commits of the latest release, whose API must hold, and of 1.0.0, which is a peer in benchmarks.
RELEASE := 46172a1
FIRST_RELEASE := b041368
ALIASES := linktest-report mympingpong mympingponganalysis \
	$(addprefix linktest.,tcp shm mpi ucp ibverbs ofi psm2 cuda portals)

# Go records the commit unless its settings say otherwise, and fails if git is there but refuses the checkout.
STAMP := -buildvcs=$(shell git rev-parse HEAD >/dev/null 2>&1 && echo auto || echo false)

# The program to install, and where the tools of `make deps` go.
BINARY ?= bin/linktest
TOOLS ?= /opt/linktest-tools
export PATH := $(PATH):/usr/sbin:/sbin:$(TOOLS)/bin:$(TOOLS)/mpich/bin
export LINKTEST_TOOLS := $(TOOLS)

.PHONY: all build run test test-long test-install lint api docs install dist deps spank demo bench bench-scale bench-verdict bench-report score score-plain score-measured campaign-healthy campaign-loop campaign-routed chaos fuzz sanitize test-gpu test-loads clean build-gpu-tests

all: build bin/man

build:
	@GO='$(GO)' cgo/note-headers
	$(GO) build $(STAMP) -o bin/linktest ./cmd/linktest
	@for name in $(ALIASES); do [ -L bin/$$name ] || ln -sf linktest bin/$$name; done

run: build
	bin/linktest run --tasks 4 --size-messages 8,1MiB --output linktest.sion

# tests/loads compares times with those of a link, which holds only while the ranks need not wait for a core.
# So it runs alone, and last, when CI has built its packages. Of the others, the two that take longest mostly wait:
# they start first, and a third runs beside them.
test: export CUDA_HOME ?= $(TOOLS)/cuda
test: export LINKTEST_BINARY := $(CURDIR)/bin/linktest
test: build
	$(GO) test -timeout 30m -p 3 ./tests/slurm ./tests/conformance $$($(GO) list ./... | grep -v /tests/loads)
	$(GO) test ./tests/loads

test-long: export CUDA_HOME ?= $(TOOLS)/cuda
test-long: build
	LINKTEST_BINARY=$(CURDIR)/bin/linktest LINKTEST_LONG=1 $(GO) test -count=1 -timeout 1h ./tests/conformance

# golangci-lint caches findings with their paths. Shared between checkouts, the cache reports those of a
# deleted one, whose nolint comments it can no longer read.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint:
	golangci-lint run ./...
	git ls-files -z '*.[ch]' | xargs -0 clang-format --dry-run -Werror
	git ls-files -z '*.c' | xargs -0 cppcheck --quiet --error-exitcode=1 --enable=warning,portability --inline-suppr \
		-I cgo/internal/contract -I cgo/internal/dl '-D__has_include(x)=1' '-DSPANK_PLUGIN(name,version)='
	git grep -lzE '^#!.*(/| )(ba)?sh$$' -- ':!*.go' ':!*.md' ':!*.txtar' | xargs -0 shellcheck
	mypy --strict --cache-dir=/dev/null contrib/python/linktest
	flake8 --max-line-length=130 contrib

api:
	.ci/api $(RELEASE)

docs:
	$(GO) run ./launcher/internal/manual docs docs

bin/linktest:
	$(MAKE) build

# Builds only if there is no program yet, so that `make && sudo make install` needs no Go for root.
install: $(BINARY) bin/man
	install -D -m 755 $(BINARY) '$(DESTDIR)$(PREFIX)/bin/linktest'
	for name in $(ALIASES); do ln -sf linktest '$(DESTDIR)$(PREFIX)/bin/'$$name; done
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/man/man1' bin/man/*.1
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/linktest' etc/*
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/linktest/spank' contrib/spank/linktest.c contrib/spank/GNUmakefile
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/share/linktest' contrib/nhc/linktest.nhc
	install -D -m 644 contrib/scrontab/nightly '$(DESTDIR)$(PREFIX)/share/linktest/nightly.scrontab'
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/doc/linktest' README.md
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/doc/linktest/docs' docs/*.*
	$(BINARY) completion bash | install -D -m 644 /dev/stdin '$(DESTDIR)$(PREFIX)/share/bash-completion/completions/linktest'
	$(BINARY) completion zsh | install -D -m 644 /dev/stdin '$(DESTDIR)$(PREFIX)/share/zsh/site-functions/_linktest'
	$(BINARY) completion fish | install -D -m 644 /dev/stdin '$(DESTDIR)$(PREFIX)/share/fish/vendor_completions.d/linktest.fish'

bin/man: $(wildcard launcher/internal/cli/*.go launcher/internal/profile/*.go) internal/base/version/version.go
	rm -rf $@ $@.new && mkdir -p $@.new
	$(GO) run ./launcher/internal/manual man $@.new
	mv $@.new $@

dist:
	contrib/packaging/dist $(VERSION) $(STAMP)

deps:
	.ci/deps

spank:
	$(MAKE) -C contrib/spank

demo: build
	tests/lab/demo

bench: build bin/release/linktest-1.0.0
	PATH="$$PATH:$(CURDIR)/bin/release" $(GO) run ./tests/bench/peers $(BENCH)

bin/release/linktest-1.0.0:
	mkdir -p $(@D)
	source=$$(mktemp -d) && trap 'rm -r "$$source"' EXIT && git archive $(FIRST_RELEASE) | tar -xC "$$source" && \
		$(GO) build -C "$$source" -o $(CURDIR)/$@ ./cmd/linktest

bench-scale: build
	$(GO) run ./tests/bench/ranks -- --rounds 64
	$(GO) test ./launcher/internal/coordinator -run '^$$' -bench Simulated -benchtime 1x -timeout 1h
	$(GO) test ./launcher/internal/coordinator -run '^$$' -bench '^BenchmarkLauncher$$' -benchtime 1x -timeout 1h
	$(GO) test ./launcher/internal/coordinator -run LosingAQuarter -v -ranks 65536 -timeout 1h

# Ranks mostly wait for their shaped links, so four clusters run at once.
bench-verdict: build
	LINKTEST_BINARY=$(CURDIR)/bin/linktest $(GO) test ./tests/campaign -v -count=1 -timeout 2h -parallel 4 \
		-run TestDurations -durations -duration-keep '$(abspath $(KEEP))'
	$(GO) run ./tests/bench/verdicts -only '^speed'

score:
	$(GO) run ./tests/bench/verdicts

score-measured: build
	$(GO) run ./tests/bench/measured $(if $(MISSES),-misses) $(if $(MEASURED),'$(MEASURED)')

score-plain: bin/release/linktest-1.0.0
	$(GO) run ./tests/bench/plain -peer $<

campaign-healthy: build
	$(GO) test ./tests/campaign -v -count=1 -timeout 1h -run TestHealthyCluster -healthy-runs 300 -healthy-keep '$(abspath $(KEEP))'

ROUNDS ?= 200
campaign-loop: build
	LINKTEST_BINARY=$(CURDIR)/bin/linktest $(GO) test ./tests/campaign -v -count=1 -timeout 3h -parallel 4 \
		-run TestLoop -loop-rounds $(ROUNDS) -loop-clusters 4 -loop-seed $(or $(SEED),1)

campaign-routed: build
	LINKTEST_BINARY=$(CURDIR)/bin/linktest $(GO) test ./tests/routed -v -count=1 -timeout 8h -run TestCampaign \
		-placements 20 -healthy 50 -style-runs 20 -keep '$(abspath $(KEEP))'

test-loads: build
	LINKTEST_BINARY=$(CURDIR)/bin/linktest $(GO) test ./tests/loads -v -count=1 -timeout 1h -repeats 5

bench-report: build bin/release/linktest-1.0.0
	$(GO) run ./tests/bench/report
	$(GO) run ./tests/bench/history

RUNS ?= 1000
chaos: build
	$(GO) test ./tests/chaos -count=1 -timeout 3h -runs $(RUNS)

# Shrinking each new input for the default minute would use up the whole time.
FUZZTIME ?= 30s
fuzz:
	git grep -oE '^func Fuzz\w+' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		$(GO) test "./$$(dirname $$file)" -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x || exit; done

# The race detector, then AddressSanitizer and UBSan, each under real runs.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
sanitize:
	$(GO) test -race ./internal/run/control ./worker/internal/... ./internal/facts/rows ./launcher/internal/coordinator
	$(GO) build -race -o bin/race/linktest ./cmd/linktest
	GORACE=halt_on_error=1 LINKTEST_BINARY=$(CURDIR)/bin/race/linktest $(GO) test -count=1 ./tests/chaos
	CGO_CFLAGS='-O1 -g $(SANITIZERS)' CGO_LDFLAGS='$(SANITIZERS)' $(GO) build -o bin/asan/linktest ./cmd/linktest
	ln -sf linktest bin/asan/linktest.mpi
	ASAN_OPTIONS=detect_leaks=0:suppressions=$(CURDIR)/tests/lab/asan.supp LINKTEST_BINARY=$(CURDIR)/bin/asan/linktest \
		$(GO) test -count=1 -short -timeout 30m ./tests/chaos ./tests/conformance

test-install:
	.ci/install

# bin/gpu can be copied to a host that has a GPU and no compiler.
build-gpu-tests:
	@GO='$(GO)' cgo/note-headers
	$(GO) build -ldflags=-s -o bin/gpu/linktest ./cmd/linktest
	$(GO) test -c -ldflags=-s -o bin/gpu/conformance.test ./tests/conformance
	cp tests/lab/cuda/test-gpu bin/gpu

test-gpu: build-gpu-tests
	bin/gpu/test-gpu

clean:
	rm -rf bin dist cgo/internal/*/headers.sum.h contrib/spank/linktest.so
