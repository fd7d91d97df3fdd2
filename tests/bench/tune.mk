# The projects of tests/bench/tune. `linked` is every object of CASE in one link, in the corpus's order.
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
G := /usr/src/googletest
VPATH := $G/googletest/src $G/googlemock/src $G/googletest/samples
CFLAGS := -Oz -w
CXXFLAGS := -Oz -w $(foreach part,googletest googlemock,-I$G/$(part) -I$G/$(part)/include)
LINK := $(CXX) -no-pie -Wl,--unresolved-symbols=ignore-all,-z,muldefs
STB := image image_write image_resize truetype rect_pack sprintf ds dxt

ifeq ($(CASE),units)
OBJECTS := gmock-cardinalities gmock-internal-utils gmock-matchers gmock gtest-assertion-result \
	gtest-filepath gtest-matchers gtest-port gtest-printers gtest-test-part gtest-typed-test
else ifeq ($(CASE),googletest)
SAMPLES := $(basename $(notdir $(wildcard $G/googletest/samples/*.cc)))
PROGRAMS := $(filter %_unittest,$(SAMPLES))
OBJECTS := gmock-all gtest-all gtest_main $(sort $(SAMPLES))
else ifeq ($(CASE),stb)
OBJECTS := $(STB:%=stb_%)
PROGRAMS := workload
else ifeq ($(CASE),cortex-m)
OBJECTS := $(STB:%=stb_%)
CFLAGS += --target=thumbv7em-none-eabi -mcpu=cortex-m4 -isystem /usr/include/newlib
LINK := $(CC) --target=thumbv7em-none-eabi -nostdlib -fuse-ld=lld -Wl,--unresolved-symbols=ignore-all,-e,0
endif

linked: $(OBJECTS:=.o)
	$(LINK) $^ -o $@

sources: $(STB:%=stb_%.c)
objects: $(OBJECTS:=.o)

programs: $(PROGRAMS)

check: programs
	for program in $(PROGRAMS); do ./$$program >/dev/null || exit; done

sample%_unittest: sample%_unittest.o sample1.o sample2.o sample4.o gtest-all.o libmain.a
	$(CXX) $^ -o $@

libmain.a: gtest_main.o
	ar rcs $@ $^

# The driver is not part of what is tuned.
workload: $(HERE)workload.c $(OBJECTS:=.o)
	gcc -O2 $^ -lm -o $@

stb_%.c:
	printf '#include <string.h>\n#define STB_%s_IMPLEMENTATION\n#include "/usr/include/stb/stb_%s.h"\n' \
		$$(echo $* | tr a-z A-Z) $* >$@

.SECONDARY:
