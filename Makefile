# `make demo` and `make test` need only Go.
GO ?= go
PYTHON ?= python3
FUZZ_TIME ?= 10m
VERSION ?= 0.0.0
export CGO_ENABLED = 0

.PHONY: build demo test lint cross cross-all fuzz generate docs cases differential tflite bench bench-reduced bench-tabular bench-serve release clean

build:
	$(GO) build -o bin/ ./cmd/...

demo: build
	bin/tf2nnpkg --graphdef testdata/digits/digits.pb --info testdata/digits/digits.info -o build
	bin/nnrun build/digits -i testdata/digits/input_0.npy --expect testdata/digits/expected_0.npy --profile

test:
	$(GO) test ./...

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	$(GO) vet ./...
	for arch in arm64 s390x; do GOARCH=$$arch $(GO) vet ./backend/internal/... || exit 1; done
	golangci-lint run --build-tags manual ./...
	cd tools && $(GO) vet ./... && golangci-lint run ./...
	ruff check . && ruff format --check .
	mypy tools/cases && mypy tools/bench && mypy tools/tfops && mypy tools/tflite && mypy tools/instructions
	actionlint .github/workflows/*.yml

# These two need qemu-s390x and qemu-aarch64. The first has the tests that the byte order or the kernels could fail.
CROSS_TESTS = CasesOnCPU|Counts|Earlier|SavedModels$$|Unusually|Table|Tabular|Lite|ZDNN(Conversions|Transform|Int8)|EveryProbe|Hostile
cross:
	GOARCH=s390x $(GO) test -short -exec qemu-s390x -run '$(CROSS_TESTS)' . ./backend/internal/nnpa
	GOARCH=s390x $(GO) test -short -exec qemu-s390x -skip Reloads ./backend/internal/kernel ./backend/internal/engine ./backend/internal/hardware \
		./cmd/internal/... ./serve/... ./internal/... ./frontend/internal/vocabulary
	GOARCH=arm64 $(GO) test -short -exec qemu-aarch64 ./backend/internal/kernel ./backend/internal/engine
	tools/same-bytes.sh 8
	tools/same-zip.sh

cross-all:
	GOARCH=s390x $(GO) test -short -exec qemu-s390x ./...
	GOARCH=arm64 $(GO) test -short -exec qemu-aarch64 ./...
	tools/same-bytes.sh
	tools/same-zip.sh

FUZZ_TARGETS = .:GraphDef .:MutatedGraph .:Circle .:ForeignModel .:SavedModel .:Manifest ./frontend:Info ./internal/npy:Decode \
	./internal/wav:Decode ./internal/hdf5:Decode ./internal/table:Decode ./serve/internal/codec:Array \
	./internal/example:Example ./internal/feed:Records ./internal/feed:TablesOfStrings ./internal/ops:Decoders \
	./internal/re2:Replace ./frontend/internal/vocabulary:Vocabulary ./frontend/internal/keras:Configuration
fuzz:
	for target in $(FUZZ_TARGETS); do \
		$(GO) test $${target%:*} -run '^$$' -fuzz Fuzz$${target#*:} -fuzztime $(FUZZ_TIME) -fuzzminimizetime 10x || exit 1; \
	done

# Needs flatc 25.12.19.
generate: docs
	cd tools && $(GO) run ./kernelgen ../backend/internal/kernel && $(GO) run ./protogen .. internal/tfproto/tensorflow.proto
	cd tools && $(GO) run ./protogen .. serve/internal/servingproto/serving.proto
	cd tools && $(GO) run ./circlegen ../internal/circle/schema
	cd internal/circle && flatc --go --gen-onefile --go-namespace schema -o schema schema/circle.fbs && gofmt -w schema

docs: build
	{ sed '/^```/q' docs/ops.md; bin/tf2nnpkg ops; echo '```'; } > bin/ops.md && mv bin/ops.md docs/ops.md

release:
	cd tools && $(GO) run ./release -version $(VERSION)

# The rest need TensorFlow: see docs/testing.md and docs/performance.md.
cases:
	$(PYTHON) tools/cases/generate.py testdata/cases
	$(PYTHON) tools/cases/demo.py testdata/digits
	$(PYTHON) tools/cases/exports.py testdata/exports.zip
	$(PYTHON) tools/cases/batched.py testdata/batched.zip
	$(PYTHON) tools/cases/restored.py testdata/restored.zip
	$(PYTHON) tools/cases/samples.py testdata/samples
	$(PYTHON) tools/cases/hdf5_files.py testdata/samples/hdf5.zip
	$(PYTHON) tools/cases/image_files.py testdata/samples
	$(PYTHON) tools/cases/tables_saved.py testdata/tables.zip
	$(PYTHON) tools/cases/keras_layers.py testdata/keras
	$(PYTHON) tools/cases/keras_builtins.py testdata/keras
	$(PYTHON) tools/cases/loading.py testdata/loading.zip
	$(PYTHON) tools/cases/advice.py testdata/advice.zip
	$(PYTHON) tools/cases/quantized.py testdata/quantized.zip
	$(PYTHON) tools/cases/signatures.py testdata/signatures.zip
	$(PYTHON) tools/cases/tensors.py testdata/tensors.zip
	$(PYTHON) tools/cases/pipeline.py testdata/pipeline.zip
	$(PYTHON) tools/cases/metrics.py testdata/samples/metrics.json
	$(PYTHON) tools/tfops/generate.py > internal/tfops/ops.txt
	$(PYTHON) tools/tfops/generate.py --results > internal/tfops/results.txt

SEED ?= 0
COUNT ?= 20000
differential:
	$(PYTHON) tools/cases/differential.py --seed $(SEED) --count $(COUNT)

tflite: build
	$(PYTHON) tools/tflite/check.py bin/tf2nnpkg

BENCH_MODELS ?= inception_v3 resnet50 densenet121 xception mobilenet_v2 yolov3 bert ccf_lstm
# The other graphs have their batch size built in.
BATCH_MODELS ?= resnet50 densenet121 xception mobilenet_v2
bench: build
	$(PYTHON) tools/bench/make_zoo.py build/zoo $(BENCH_MODELS) $(BATCH_MODELS)
	$(PYTHON) tools/bench/bench.py --bin bin --threads 2 $(addprefix build/zoo/,$(BENCH_MODELS))
	$(PYTHON) tools/bench/batch.py --bin bin --threads 2 $(addprefix build/zoo/,$(BATCH_MODELS))

REDUCED_MODELS ?= inception_v3 resnet50 densenet121 xception mobilenet_v2 bert
bench-reduced: build
	$(PYTHON) tools/bench/make_zoo.py build/zoo $(REDUCED_MODELS)
	$(PYTHON) tools/bench/reduced.py --bin bin --threads 2 $(addprefix build/zoo/,$(REDUCED_MODELS))

bench-tabular: build
	$(PYTHON) tools/bench/tabular.py --bin bin --threads 2

SERVED = build/zoo/ccf_lstm_any_batch/ccf_lstm_any_batch
bench-serve: build
	$(PYTHON) tools/bench/make_zoo.py build/zoo ccf_lstm_any_batch
	bin/tf2nnpkg --graphdef $(SERVED).pb --info $(SERVED).info --shape input=7,-1,220 --name ccf_lstm -o build
	$(GO) -C tools build -o ../bin/ ./servebench
	for flags in '-device cpu' '-device cpu -json' '-device emulator'; do \
		echo "== $$flags, apart" && taskset -c 1 bin/servebench -nnrun bin/nnrun -cores 0 $$flags build/ccf_lstm && \
		echo "== $$flags, shared" && taskset -c 0,1 bin/servebench -nnrun bin/nnrun $$flags build/ccf_lstm || exit 1; \
	done

clean:
	rm -rf bin build dist
