# Units to time and to train on: `objects` are eleven of googletest's, and `sources` eight of stb's.
G := /usr/src/googletest
VPATH := $G/googletest/src $G/googlemock/src
CXXFLAGS := -Oz -w $(foreach part,googletest googlemock,-I$G/$(part) -I$G/$(part)/include)
STB := image image_write image_resize truetype rect_pack sprintf ds dxt
OBJECTS := gmock-cardinalities gmock-internal-utils gmock-matchers gmock gtest-assertion-result \
	gtest-filepath gtest-matchers gtest-port gtest-printers gtest-test-part gtest-typed-test

objects: $(OBJECTS:=.o)
sources: $(STB:%=stb_%.c)

stb_%.c:
	printf '#include <string.h>\n#define STB_%s_IMPLEMENTATION\n#include "/usr/include/stb/stb_%s.h"\n' \
		$$(echo $* | tr a-z A-Z) $* >$@
