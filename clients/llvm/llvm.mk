# The pass plugin, for each LLVM whose headers are found. LLVM_CONFIG names llvm-config programs to
# use instead of those on PATH, and LLVM_CONFIG=none builds no plugin.

LLVMS := $(if $(shell command -v $(CXX)),$(shell clients/llvm/locate $(LLVM_CONFIG)))
LLVM_PLUGINS := $(foreach one,$(LLVMS),$(BUILD)/llvm/ccgym-llvm-$(firstword $(subst =, ,$(one))).so)
all: $(LLVM_PLUGINS)

llvm_config = $(patsubst $*=%,%,$(filter $*=%,$(LLVMS)))

# It takes LLVM's symbols from the program that loads it, and so links to no LLVM of its own.
$(BUILD)/llvm/ccgym-llvm-%.so: $(wildcard clients/llvm/*pp kinds/*_menu.h) kinds/risk.h
	@mkdir -p $(@D)
	$(CXX) $(patsubst -I%,-isystem %,$(shell $(llvm_config) --cxxflags)) -I. -O2 -Wall -Wextra \
	    -Wno-missing-field-initializers -fPIC -fvisibility-inlines-hidden -shared -s \
	    $(if $(filter OFF,$(shell $(llvm_config) --assertion-mode)),-DNDEBUG) \
	    clients/llvm/plugin.cpp -o $@
