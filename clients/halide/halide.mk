# make halide [HALIDE=FOLDER]   the autoscheduler and the example pipelines, in build/halide
# make fit-halide               times generated pipelines, and prints new weights for the cost model

ifneq ($(filter halide halide-parts halide-tests fit-halide,$(MAKECMDGOALS)),)
FOUND := $(shell bash clients/halide/locate $(HALIDE))
ifeq ($(FOUND),)
$(error found no Halide: run `pip install halide`, or name its folder with HALIDE=)
endif
MAJOR := $(word 1,$(FOUND))
HALIDE_LIBRARY := $(word 4,$(FOUND))
HALIDE_OBJ := $(BUILD)/obj/halide-$(MAJOR)
HALIDE_NEEDS := jansson $(call has,libpng) $(call has,libjpeg)
HALIDE_INCLUDES := -I. $(call flags_of,$(HALIDE_NEEDS)) $(if $(call has,libpng),,-DHALIDE_NO_PNG) \
	$(if $(call has,libjpeg),,-DHALIDE_NO_JPEG)
HALIDE_COMPILE = $(CXX) -std=c++17 -Wall -Wextra -O2 -fPIC -fvisibility-inlines-hidden \
	-DCCGYM_HALIDE_MAJOR=$(MAJOR) -I$(HALIDE_OBJ) $(HALIDE_INCLUDES) -isystem $(word 2,$(FOUND)) \
	-isystem $(word 3,$(FOUND)) $(CPPFLAGS) $(CXXFLAGS)
halide_objects = $(addprefix $(HALIDE_OBJ)/,$(addsuffix .o,$(basename $(1))))

.PHONY: halide
.PHONY: halide-parts
halide: all halide-parts
halide-parts: $(addprefix $(BUILD)/halide/,tuner-$(MAJOR).so runner-$(MAJOR) pipelines-$(MAJOR) autoscheduler-$(MAJOR).so \
	remote-$(MAJOR).c link-remote-$(MAJOR))

# Halide.h takes seconds to parse, so it is parsed once.
$(HALIDE_OBJ)/parsed.hpp.gch: clients/halide/support/shim.hpp
	@mkdir -p $(@D)
	echo '#include "$<"' >$(basename $@)
	$(HALIDE_COMPILE) -x c++-header $(basename $@) -o $@

$(HALIDE_OBJ)/%.o: %.cpp $(HALIDE_OBJ)/parsed.hpp.gch
	@mkdir -p $(@D)
	$(HALIDE_COMPILE) -include $(HALIDE_OBJ)/parsed.hpp -MMD -MP -c $< -o $@

$(HALIDE_OBJ)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CFLAGS) $(HALIDE_INCLUDES) -fPIC $(HALIDE_C_FLAGS) -MMD -MP -c $< -o $@
HALIDE_C_FLAGS = -fvisibility=hidden
$(HALIDE_OBJ)/clients/halide/runner/%.o: HALIDE_C_FLAGS = $(WARNINGS) -isystem $(word 2,$(FOUND)) \
	-DCCGYM_HALIDE_VERSION='"$(MAJOR)"'

$(BUILD)/halide/autoscheduler-$(MAJOR).so: $(call halide_objects,clients/halide/runner/loader)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared $^ -ldl -o $@

# Halide's runtime, which candidates are compiled without.
$(HALIDE_OBJ)/runtime.o: | $(BUILD)/halide/pipelines-$(MAJOR)
	$| -r runtime -o $(@D) -e object target=host

$(BUILD)/halide/runner-$(MAJOR).so: $(call halide_objects,clients/halide/runner/timer clients/halide/runner/run runtime)
	$(CC) $(LDFLAGS) -shared -Wl,-soname,$(@F) $^ -lm -ldl -pthread -o $@

# The user's cross compiler builds this, so it is one file that includes only the C library's.
$(BUILD)/halide/remote-$(MAJOR).c: $(word 2,$(FOUND))/HalideRuntime.h $(addprefix clients/halide/runner/,timer.h run.c remote.c)
	@mkdir -p $(@D)
	sed '/^#include \("clients\|<Halide\)/d' $^ >$@

$(BUILD)/halide/link-remote-$(MAJOR): clients/halide/runner/link-remote
	install -D -m 644 $< $@

$(HALIDE_OBJ)/RunGenMain.o: $(word 3,$(FOUND))/RunGenMain.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -O1 -w -DHALIDE_NO_PNG -DHALIDE_NO_JPEG -I$(word 2,$(FOUND)) -c $< -o $@

$(BUILD)/halide/runner-$(MAJOR): $(call halide_objects,RunGenMain clients/halide/runner/start) \
	$(BUILD)/halide/runner-$(MAJOR).so
	$(CXX) $(LDFLAGS) $^ -Wl,-rpath,'$$ORIGIN' -ldl -o $@

# It is not linked with Halide, so that it uses the generator's.
TUNER_OBJECTS = $(call halide_objects,$(filter-out clients/halide/examples/%,$(wildcard clients/halide/*.cpp clients/halide/*/*.cpp)) $(call sources_in,base proto))
$(BUILD)/halide/tuner-$(MAJOR).so: $(TUNER_OBJECTS)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -shared $^ $(call libs_of,$(HALIDE_NEEDS)) -ldl -pthread -o $@

$(BUILD)/halide/pipelines-$(MAJOR): $(call halide_objects,$(wildcard clients/halide/examples/*.cpp))
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(HALIDE_LIBRARY) -Wl,-rpath,$(dir $(HALIDE_LIBRARY)) -o $@

.PHONY: halide-tests fit-halide
halide-tests: halide $(BUILD)/halide-check-$(MAJOR) $(addprefix $(BUILD)/halide-,oddities-$(MAJOR) property-$(MAJOR) units-$(MAJOR))
	echo '$(HALIDE)' >$(BUILD)/halide-$(MAJOR).root

$(BUILD)/halide-check-$(MAJOR): tests/halide/check.cpp
	$(HALIDE_COMPILE) $< -ldl -o $@

$(BUILD)/halide-oddities-$(MAJOR): $(call halide_objects,tests/halide/oddities clients/halide/examples/main)
	$(CXX) $(LDFLAGS) -rdynamic $^ $(HALIDE_LIBRARY) -Wl,-rpath,$(dir $(HALIDE_LIBRARY)) -o $@

$(BUILD)/halide-property-$(MAJOR): $(call halide_objects,tests/halide/property tests/halide/random_pipeline)
$(BUILD)/halide-units-$(MAJOR): $(call halide_objects,tests/halide/units)
$(BUILD)/halide/fit-$(MAJOR): $(call halide_objects,tests/halide/fit $(filter-out %/main.cpp,$(wildcard clients/halide/examples/*.cpp)))
$(BUILD)/halide-property-$(MAJOR) $(BUILD)/halide-units-$(MAJOR) $(BUILD)/halide/fit-$(MAJOR): $(call halide_objects,runtime) $(TUNER_OBJECTS)
	$(CXX) $(LDFLAGS) -rdynamic $^ $(HALIDE_LIBRARY) -Wl,-rpath,$(dir $(HALIDE_LIBRARY)) \
		$(call libs_of,$(HALIDE_NEEDS)) -ldl -pthread -o $@

fit-halide: halide $(BUILD)/halide/fit-$(MAJOR)
	$(BUILD)/halide/fit-$(MAJOR) 1 88 >$(BUILD)/halide/times.txt
	$(BUILD)/halide/fit-$(MAJOR) <$(BUILD)/halide/times.txt
endif
