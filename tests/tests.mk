# make check      the unit and system tests, plain and under ASan and UBSan
# make check-slow   the scenarios in tests/system/slow, and the Python tests that are marked slow
# make lint       the formatters, linters and type checker
# make fuzz       each fuzz target for FUZZ_SECONDS
# make check-heavy   the tests that need Ray and PyTorch, which it installs, and the wheel's Halide extra
# make check-compilers   the core scenarios with every LLVM from 17 to 22, zig, emcc and the newest gcc
# make check-systemd   the package and its service, in Debian under QEMU
# make check-halide-14   the Halide scenarios with Debian's libhalide14-0-dev
# make bench, bench-tune, bench-speed, bench-firmware, bench-small, bench-heuristics, bench-models, bench-orders, bench-halide   the tables of docs/results.md
# make bench-agent   the scores of the PPO example
# make model      trains the models of --policy small again
# make soak       the long scenarios. soak-advice is those that check programs built under random or tuned advice.
# scripts/test installs what these need, and runs the first two.

CLANG ?= $(shell scripts/newest-clang)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_SECONDS ?= 600
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
TESTED := $(SHARED) $(MODEL) $(filter daemon/config/%,$(DAEMON))
UNIT_TESTED := $(filter-out %/main.c clients/cli/command/% $(TESTED),$(CLI) $(DAEMON))

.PHONY: check check-programs check-slow check-systemd check-compilers check-heavy with-halide check-halide-14 bench bench-orders bench-models bench-small bench-heuristics bench-agent bench-halide bench-tune bench-speed bench-firmware model test-programs sanitized fuzzers fuzz soak soak-advice lint

test-programs: all $(addprefix $(BUILD)/tests/,unit simcc faulty.so)

$(BUILD)/obj/tests/unit/model.o: WARNINGS += -Wno-psabi
$(BUILD)/tests/unit: $(call objects,$(TESTED) $(UNIT_TESTED) $(call sources_in,tests/unit) tests/sim/network.c)
	@mkdir -p $(@D)
	$(LINK) $^ -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign \
	    $(call libs_of,check $(DAEMON_NEEDS) $(CLI_NEEDS)) -pthread -ldl -lm -o $@

# Without sanitizers, as these two crash on purpose.
$(BUILD)/tests/simcc: tests/sim/simcc.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 $< -o $@

$(BUILD)/tests/faulty.so: tests/sim/faulty.c proto/ccgym_policy.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -shared -fPIC -Iproto $< -o $@
	@chmod go-w $@ $(@D)

sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized SANITIZE='$(SANITIZERS)' CFLAGS='-O1 -g' LLVM_CONFIG=none test-programs
	ln -sfn ../llvm $(BUILD)/sanitized/llvm

$(BUILD)/fuzz-%: $(call objects,$(TESTED) tests/fuzz/%.c)
	$(LINK) -fsanitize=fuzzer $^ $(call libs_of,$(DAEMON_NEEDS)) -o $@
.SECONDARY:

fuzzers:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=$(CLANG) SANITIZE='$(SANITIZERS) -fsanitize=fuzzer-no-link' \
	    CFLAGS='-O1 -g' $(FUZZERS:%=$(BUILD)/fuzz/fuzz-%)

fuzz: $(FUZZERS:%=fuzz-%)
$(FUZZERS:%=fuzz-%): fuzz-%: fuzzers
	tests/fuzz/run $(BUILD) $* -max_total_time=$(FUZZ_SECONDS)

$(BUILD)/venv/ready: tests/python/requirements.txt
	@echo "installing with pip, into $(@D): $$(xargs <$<)"
	python3 -m venv $(@D)
	$(@D)/bin/pip install -q --disable-pip-version-check -r $<
	touch $@

check-heavy: all $(BUILD)/venv/ready
	$(BUILD)/venv/bin/pip install -q --disable-pip-version-check ray stable-baselines3 sb3-contrib torch-geometric
	CCGYM_BIN=$(abspath $(BUILD)) $(BUILD)/venv/bin/pytest -m heavy

check-compilers: test-programs $(BUILD)/venv/ready
	tests/compilers $(BUILD)

with-halide: all $(BUILD)/venv/ready
	$(MAKE) halide-tests HALIDE="$$(echo $(abspath $(BUILD))/venv/lib/*/site-packages/halide)"

check-halide-14: test-programs
	$(MAKE) halide-tests HALIDE=/usr
	HALIDE_MAJOR=14 tests/system/run $(BUILD) ^halide

model: all $(BUILD)/venv/ready
	rm -f $(BUILD)/small.safetensors*
	models/retrain $(BUILD) --budget 27m --rounds 2
	cp $(BUILD)/small.safetensors models

bench_python = PATH=$(abspath $(BUILD)):$$PATH PYTHONPATH=$(CURDIR)/clients/python $(BUILD)/venv/bin/python

bench-small: all $(BUILD)/venv/ready
	$(bench_python) tests/bench/small.py $(ARGS)

bench-heuristics: all $(BUILD)/venv/ready
	$(bench_python) tests/bench/heuristics.py

bench-agent: all $(BUILD)/venv/ready
	$(BUILD)/venv/bin/pip install -q --disable-pip-version-check sb3-contrib
	$(bench_python) tests/bench/agent.py

bench-halide: with-halide
	$(BUILD)/venv/bin/pip install -q --disable-pip-version-check sb3-contrib
	$(bench_python) tests/bench/schedules.py $(BUILD) 21 $(ARGS)

bench-models: all $(BUILD)/venv/ready $(if $(ONNX_HEADER),$(BUILD)/tests/onnx_model)
	tests/bench/models $(BUILD)

$(BUILD)/obj/tests/bench/onnx_model.o: CPPFLAGS += $(ONNX_FLAGS)
$(BUILD)/tests/onnx_model: $(call objects,$(SHARED) $(MODEL) tests/bench/onnx_model.c)
	@mkdir -p $(@D)
	$(LINK) $^ $(call libs_of,jansson) $(ONNX_LIBS) -o $@

bench: all $(BUILD)/venv/ready $(addprefix $(BUILD)/tests/,simcc floor passes)
	tests/bench/decisions $(BUILD)

LLVM_OF_CLANG = $(CLANG:clang%=llvm-config%)
$(BUILD)/tests/passes: tests/bench/passes.c kinds/order_menu.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -I. -isystem $$($(LLVM_OF_CLANG) --includedir) $< \
	    $$($(LLVM_OF_CLANG) --ldflags --libs) -Wl,-rpath,$$($(LLVM_OF_CLANG) --libdir) -o $@

bench-orders: all $(BUILD)/venv/ready
	tests/bench/orders $(BUILD)

$(BUILD)/tests/floor: tests/bench/floor.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 $< -o $@

bench-tune: all $(BUILD)/venv/ready
	tests/bench/tune $(BUILD)

bench-firmware: all
	tests/bench/firmware $(BUILD)

bench-speed: all
	tests/bench/speed $(BUILD)

check-programs: test-programs sanitized fuzzers with-halide
check: check-programs
	tests/run $(BUILD)

check-systemd: test-programs
	scripts/setup systemd
	tests/systemd/run $(BUILD)

check-slow: test-programs with-halide
	tests/system/run $(BUILD) "^($$(paste -sd '|' tests/system/slow))"
	CCGYM_BIN=$(abspath $(BUILD)) $(BUILD)/venv/bin/pytest -m slow

SOAK = SCENARIOS=$(CURDIR)/tests/soak SCENARIO_TIMEOUT=3600 JOBS=1 tests/system/run $(BUILD)
soak-advice: test-programs with-halide
	$(SOAK) ^advice

soak: test-programs sanitized with-halide
	$(SOAK)
	tests/system/run $(BUILD)/sanitized '^(?!googletest|install|halide|harness|toy)'

lint: $(BUILD)/venv/ready
	BUILD=$(BUILD) ONNX_FLAGS='$(if $(ONNX_HEADER),$(ONNX_FLAGS))' tests/lint
