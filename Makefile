# `make demo` and `make test` need only Go.
GO ?= go
PYTHON ?= python3
FUZZ_TIME ?= 10m
export CGO_ENABLED = 0

.PHONY: build demo test lint cross fuzz generate cases bench clean

build:
	$(GO) build -trimpath -o bin/ ./cmd/...

demo: build
	bin/tf2nnpkg --graphdef testdata/digits/digits.pb --info testdata/digits/digits.info -o build
	bin/nnrun build/digits -i testdata/digits/input_0.npy --expect testdata/digits/expected_0.npy --profile

test:
	$(GO) test ./...

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	for arch in amd64 arm64 s390x; do GOARCH=$$arch $(GO) vet ./... || exit 1; done
	golangci-lint run ./...
	cd tools && $(GO) vet ./... && golangci-lint run ./...
	ruff check . && ruff format --check .
	mypy tools/cases && mypy tools/bench

# Needs qemu-s390x and qemu-aarch64.
cross:
	GOARCH=s390x $(GO) test -short -exec qemu-s390x ./...
	GOARCH=arm64 $(GO) test -short -exec qemu-aarch64 ./...
	tools/same-bytes.sh

fuzz:
	for target in .:GraphDef .:MutatedGraph .:Circle .:Manifest ./frontend:Info ./internal/npy:Decode ./cmd/internal/wav:Decode; do \
		$(GO) test $${target%:*} -run '^$$' -fuzz Fuzz$${target#*:} -fuzztime $(FUZZ_TIME) -fuzzminimizetime 10x || exit 1; \
	done

# Needs flatc 25.12.19.
generate:
	cd tools && $(GO) run ./kernelgen ../backend/internal/kernel && $(GO) run ./protogen .. internal/tfproto/tensorflow.proto
	cd nnpkg/internal && flatc --go --gen-onefile --go-namespace schema -o schema schema/circle.fbs && gofmt -w schema

# These two need TensorFlow: see docs/testing.md and docs/performance.md.
cases:
	$(PYTHON) tools/cases/generate.py testdata/cases
	$(PYTHON) tools/cases/demo.py testdata/digits

BENCH_MODELS ?= inception_v3 resnet50 densenet121 xception mobilenet_v2 yolov3 bert ccf_lstm
# The other graphs have their batch size built in.
BATCH_MODELS ?= resnet50 densenet121 xception mobilenet_v2
bench: build
	$(PYTHON) tools/bench/make_zoo.py build/zoo $(BENCH_MODELS) $(BATCH_MODELS)
	$(PYTHON) tools/bench/bench.py --bin bin --threads 2 $(addprefix build/zoo/,$(BENCH_MODELS))
	$(PYTHON) tools/bench/batch.py --bin bin --threads 2 $(addprefix build/zoo/,$(BATCH_MODELS))

clean:
	rm -rf bin build
