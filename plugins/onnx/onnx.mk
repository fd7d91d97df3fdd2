# The onnx policy is built if ONNX Runtime is there. ONNXRUNTIME names its prefix, and otherwise the
# usual ones are tried, and then the copy that `make with-onnx` installs.
ONNXRUNTIME ?= /usr/local /usr $(abspath $(BUILD))/onnxruntime
ONNX_HEADER := $(firstword $(wildcard $(foreach prefix,$(ONNXRUNTIME),$(foreach folder,. onnxruntime \
    onnxruntime/core/session,$(prefix)/include/$(folder)/onnxruntime_c_api.h))))
ONNX_PREFIX := $(firstword $(subst /include/, ,$(ONNX_HEADER)))
ONNX_FLAGS := -isystem $(dir $(ONNX_HEADER))
ONNX_LIBS := $(if $(filter /usr,$(ONNX_PREFIX)),,-L$(ONNX_PREFIX)/lib \
    -Wl,-rpath,$(abspath $(ONNX_PREFIX))/lib) -lonnxruntime -pthread

ifneq ($(ONNX_HEADER),)
all: $(BUILD)/policies/onnx.so
$(call objects,$(call sources_in,plugins/onnx)): CPPFLAGS += $(ONNX_FLAGS)
$(BUILD)/policies/onnx.so: $(call objects,$(call sources_in,plugins/onnx))
$(BUILD)/policies/onnx.so: PLUGIN_LIBS = $(ONNX_LIBS)
endif

# Debian 12 has no ONNX Runtime, and the wheel on PyPI has no headers.
.PHONY: with-onnx
with-onnx:
ifeq ($(ONNX_HEADER),)
	@if command -v micromamba >/dev/null; then \
	    echo "installing with micromamba, into $(BUILD)/onnxruntime: onnxruntime-cpp"; \
	    micromamba create -qy -p $(abspath $(BUILD))/onnxruntime -c conda-forge onnxruntime-cpp; \
	else echo "SKIP onnx: neither ONNX Runtime nor micromamba is installed"; fi
endif
