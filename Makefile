# make            build/ccgymd, build/ccgym, build/policies/*.so and the LLVM plugins in build/llvm
# make install    under $(DESTDIR)$(PREFIX)
# make halide     the autoscheduler, which needs Halide: see clients/halide/halide.mk
# make deb        a Debian package, in build/
# The targets for tests, linters, fuzzing and benchmarks are in tests/tests.mk.

BUILD ?= build
PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/etc,$(PREFIX)/etc)
VERSION := $(shell sed -n 's/.*CCGYM_VERSION "\(.*\)"/\1/p' base/version.h)

include flags.mk

DAEMON_NEEDS := libuv jansson yaml-0.1
CLI_NEEDS := jansson libelf yaml-0.1
LUA := $(firstword $(foreach name,lua5.4 lua-5.4 lua54,$(call has,$(name))))
# The CLI loads it only when a guard runs.
LOADED_NEEDS := capstone
INCLUDES := -I. $(call flags_of,$(DAEMON_NEEDS) $(CLI_NEEDS) $(LOADED_NEEDS))

MODEL := $(filter-out model/allocator.c,$(call sources_in,model))
SHARED := $(call sources_in,base proto kinds advice) model/allocator.c
DAEMON := $(call sources_in,daemon)
CLI := $(call sources_in,driver tuner clients/cli)
PLUGINS := example anneal model small $(if $(LUA),script)

.PHONY: all install uninstall deb clean needs
all: $(BUILD)/ccgymd $(BUILD)/ccgym $(BUILD)/host.so $(BUILD)/cmake/ccgymConfig.cmake $(PLUGINS:%=$(BUILD)/policies/%.so)
	$(if $(LUA),,@echo "note: without Lua 5.4's headers, the script policy is not built")

needs:
	@$(PKG_CONFIG) --print-errors --exists $(DAEMON_NEEDS) $(CLI_NEEDS) $(LOADED_NEEDS) || \
	    { echo "scripts/setup installs what is missing on Debian and Ubuntu"; exit 1; }

$(BUILD)/obj/%.o: %.c Makefile flags.mk | needs
	@mkdir -p $(@D)
	$(COMPILE) $(INCLUDES) -MMD -MP -c $< -o $@

# The model plugins and host.so take these in, and export none of them.
$(foreach folder,base proto kinds model clients/host,$(BUILD)/obj/$(folder)/%.o): INCLUDES += -fPIC -fvisibility=hidden
$(BUILD)/obj/model/load.o: models/inline.safetensors
$(BUILD)/obj/model/small.o: models/small.safetensors
$(BUILD)/obj/clients/cli/export/make.o: clients/cli/export/launcher.sh
$(BUILD)/obj/clients/cli/export/cmake.o: clients/cli/export/properties.cmake

# QEMU's plugin goes inside ccgym, so that nothing has to find it.
$(BUILD)/obj/count.so: clients/qemu/count.c proto/block_count.h Makefile flags.mk
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -I. -shared -fPIC -fvisibility=hidden $< -pthread -o $@
$(BUILD)/obj/tuner/timing/emulator.o: $(BUILD)/obj/count.so
$(BUILD)/obj/tuner/timing/emulator.o: INCLUDES += -Wa,-I$(BUILD)/obj

# A plugin knows the daemon by the public header alone.
$(BUILD)/obj/plugins/%.o: INCLUDES = -I. -Iproto $(call flags_of,$(LUA)) -fPIC -fvisibility=hidden
$(BUILD)/obj/plugins/example.o: WARNINGS += -Wno-unused-parameter

$(BUILD)/ccgymd: $(call objects,$(SHARED) $(DAEMON))
	$(LINK) $^ $(call libs_of,$(DAEMON_NEEDS)) -pthread -lm -ldl -o $@

$(BUILD)/ccgym: $(call objects,$(SHARED) $(MODEL) $(CLI))
	$(LINK) $^ $(call libs_of,$(CLI_NEEDS)) -pthread -lm -ldl -o $@

$(BUILD)/host.so: $(call objects,$(call sources_in,base proto kinds clients/host))
	$(LINK) -shared $^ $(call libs_of,jansson) -pthread -lm -o $@

# CMake finds it there when the build folder is on PATH.
$(BUILD)/cmake/ccgymConfig.cmake: clients/halide/ccgymConfig.cmake
	install -D -m 644 $< $@

$(BUILD)/policies/example.so: $(call objects,plugins/example.c)
$(BUILD)/policies/anneal.so: $(call objects,plugins/anneal.c)
$(BUILD)/policies/anneal.so: PLUGIN_LIBS = -lm
SERVING := $(call objects,plugins/model/serve.c $(filter-out model/small.c,$(MODEL)) proto/json.c \
    proto/tensor.c $(addprefix base/,buf.c err.c file.c map.c mem.c strv.c text.c))
$(BUILD)/policies/model.so: $(call objects,plugins/model/model.c) $(SERVING)
$(BUILD)/policies/small.so: $(call objects,plugins/model/small.c model/small.c) $(SERVING)
$(BUILD)/policies/model.so $(BUILD)/policies/small.so: PLUGIN_LIBS = $(call libs_of,jansson)
$(BUILD)/policies/script.so: $(call objects,$(call sources_in,plugins/script) \
    $(addprefix base/,buf.c mem.c strv.c text.c))
$(BUILD)/policies/script.so: PLUGIN_LIBS = $(call libs_of,$(LUA)) -lm
$(BUILD)/policies/%.so:
	@mkdir -p $(@D)
	$(LINK) -shared $^ $(PLUGIN_LIBS) -o $@
	@chmod go-w $@ $(@D)

install: all
	BUILD='$(BUILD)' PREFIX='$(PREFIX)' SYSCONFDIR='$(SYSCONFDIR)' DESTDIR='$(DESTDIR)' \
	    VERSION='$(VERSION)' scripts/install

uninstall: all
	BUILD='$(BUILD)' PREFIX='$(PREFIX)' SYSCONFDIR='$(SYSCONFDIR)' DESTDIR='$(DESTDIR)' \
	    VERSION='$(VERSION)' scripts/install --remove

deb: all
	BUILD='$(BUILD)' VERSION='$(VERSION)' scripts/package

clean:
	rm -rf $(BUILD)

include clients/llvm/llvm.mk
-include plugins/onnx/onnx.mk clients/halide/halide.mk tests/tests.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
