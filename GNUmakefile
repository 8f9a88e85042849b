GO ?= go
ALIASES := linktest-report mympingpong mympingponganalysis \
	$(addprefix linktest.,tcp shm mpi ucp ibverbs ofi psm2 cuda portals)

.PHONY: build

build:
	$(GO) build -o bin/linktest ./cmd/linktest
	@for name in $(ALIASES); do [ -L bin/$$name ] || ln -sf linktest bin/$$name; done
