# The programs of tests/bench/tune. It builds `app` from the sources in PROJECTS, in the working folder.
# `work` gives it something to do, and prints the outcome. Some also have `other`, for an input that no tune sees.
# Firmware gets that by being built with -DOTHER.
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
LEVEL ?= -Oz
OPTIONS = $(LEVEL) $(LTO) -ffunction-sections -fdata-sections -w -DNDEBUG
LINKER := $(if $(findstring clang,$(CC)),-fuse-ld=lld -Xlinker --icf=all)
LINK = $(CC)
all_but = $(filter-out $(2),$(basename $(notdir $(wildcard $(1)))))

ifeq ($(PROGRAM),lua)
VPATH := $(PROJECTS)/lua5.4.source/src
UNITS := $(call all_but,$(VPATH)/*.c,luac)
OPTIONS += -DLUA_USE_LINUX
LIBRARIES := -lm -ldl
WORK := ./app $(HERE)work.lua
OTHER := ./app $(HERE)other.lua
else ifeq ($(PROGRAM),mujs)
VPATH := $(PROJECTS)/mujs.source
UNITS := $(call all_but,$(VPATH)/*.c,one pp)
LIBRARIES := -lm
WORK := ./app $(HERE)work.js
OTHER := ./app $(HERE)other.js
else ifeq ($(PROGRAM),bzip2)
VPATH := $(PROJECTS)/bzip2.source
UNITS := blocksort huffman crctable randtable compress decompress bzlib bzip2
WORK := cat $(VPATH)/manual.* $(VPATH)/*.ref | ./app | ./app -d | cksum
OTHER := cat $(PROJECTS)/mbedtls.source/library/*.c | ./app | ./app -d | cksum
else ifeq ($(PROGRAM),ninja)
VPATH := $(PROJECTS)/ninja-build.source/src
UNITS := $(call all_but,$(VPATH)/*.cc,%test %win32 %.in %bench browse)
LINK = $(CXX)
WORK := seq 40000 | awk 'BEGIN { print "rule r\n command = cc $$in" } \
	{ print "build out/" $$1 ": r " ($$1 > 1 ? "out/" int($$1 / 2) : "") }' >build.ninja && ./app -t commands | cksum
OTHER := seq 30000 | awk 'BEGIN { print "flags = -O2\nrule r\n command = cc $$flags $$in -o $$out" } \
	{ print "build o/" $$1 % 97 "/f" $$1 ".o: r s/../f" $$1 ".c | h/" $$1 % 53 ".h\n flags = $$flags -DN=" $$1 }' \
	>other.ninja && ./app -f other.ninja -t compdb r | grep -v directory | cksum
else ifeq ($(PROGRAM),minisat)
VPATH := $(addprefix $(PROJECTS)/minisat2.source/minisat/,simp core utils)
UNITS := Main SimpSolver Solver Options System
OPTIONS += -std=c++03 -I$(PROJECTS)/minisat2.source
LIBRARIES := -lz
LINK = $(CXX)
solve = awk 'BEGIN { for (i = 0; i < $(1); i++) { for (k = 0; k < $(2); k++) { s = (s * 75 + 74) % 65537; \
	printf "%d ", (s % $(3) + 1) * (s % 7 < 3 ? -1 : 1) } print 0 } }' | ./app 2>&1 | grep -e ^conflicts -e SAT | cut -c1-32
WORK := $(call solve,900,3,211)
OTHER := $(call solve,760,4,73)
else ifeq ($(PROGRAM),tinyxml2)
VPATH := $(PROJECTS)/tinyxml2.source
UNITS := tinyxml2 xmltest
LINK = $(CXX)
WORK := cp -r $(VPATH)/resources . && mkdir -p resources/out && ./app | grep '^Pass'
else ifeq ($(PROGRAM),tinyscheme)
VPATH := $(PROJECTS)/tinyscheme.source
UNITS := scheme
OPTIONS += -DUSE_MATH=1
LIBRARIES := -lm
WORK := TINYSCHEMEINIT=$(VPATH)/init.scm ./app -c '(define (f n) (if (< n 2) n (+ (f (- n 1)) (f (- n 2))))) (display (f 25))'
OTHER := TINYSCHEMEINIT=$(VPATH)/init.scm ./app -c '(define (parts n) (map (lambda (k) (modulo n k)) (list 3 5 7 11))) \
	(do ((i 0 (+ i 1)) (sum 0 (+ sum (apply + (reverse (parts i)))))) ((= i 8000) (display sum)))'
else ifeq ($(PROGRAM),gperf)
VPATH := $(addprefix $(PROJECTS)/gperf.source/,src lib)
UNITS := $(call all_but,$(addsuffix /*.cc,$(VPATH)))
OPTIONS += -std=c++03 -I. -I$(PROJECTS)/gperf.source/lib $(shell touch config.h)
LINK = $(CXX)
WORK := seq 1500 | sed 's/.*/key&/' | ./app | cksum
OTHER := grep -oh 'mbedtls_[a-z0-9_]*' $(PROJECTS)/mbedtls.source/library/*.c | LC_ALL=C sort -u | head -n 900 | ./app | cksum
else ifeq ($(PROGRAM),zopfli)
VPATH := $(PROJECTS)/zopfli.source/src/zopfli
UNITS := $(call all_but,$(VPATH)/*.c)
LIBRARIES := -lm
WORK := ./app -c $(PROJECTS)/lua5.4.source/src/lvm.c | cksum
OTHER := ./app -c $(PROJECTS)/mbedtls.source/library/bignum.c | cksum
else ifeq ($(PROGRAM),vim)
VIM := $(PROJECTS)/vim.source/src
VPATH := $(VIM) $(VIM)/auto $(VIM)/xdiff
UNITS := version $(notdir $(basename $(shell MAKEFLAGS= make -sC $(VIM) --eval 'units: ; @echo $$(OBJ)' units)))
OPTIONS += -DHAVE_CONFIG_H -I$(VIM) -I$(VIM)/proto -DBUILD_DATE='""'
LIBRARIES := -lm -ltinfo
WORK := cat $(VIM)/e*.c >text && ./app -u NONE -i NONE -nes -c '%s/\<\(\w\)\(\w*\)/\2\1/g' -c sort -c wq text && cksum <text
else ifeq ($(PROGRAM),crypto)
VPATH := $(HERE) $(PROJECTS)/mbedtls.source/library
UNITS := crypto aes asn1parse asn1write bignum cipher cipher_wrap constant_time ecdsa ecp ecp_curves \
	gcm hmac_drbg md platform_util sha256
OPTIONS += -I$(PROJECTS)/mbedtls.source/include -I$(HERE) '-DMBEDTLS_CONFIG_FILE="crypto.h"'
else ifeq ($(PROGRAM),camera)
VPATH := $(HERE)
UNITS := camera
OPTIONS += -idirafter /usr/include/stb
else ifeq ($(PROGRAM),settings)
VPATH := $(HERE) $(PROJECTS)/libyaml.source/src
UNITS := settings api dumper emitter loader parser reader scanner writer
OPTIONS += -I$(PROJECTS)/libyaml.source/include -DYAML_VERSION_STRING=0 \
	$(foreach part,MAJOR MINOR PATCH,-DYAML_VERSION_$(part)=0)
endif

ifndef WORK
include $(HERE)../../firmware/firmware.mk
UNITS += start
OPTIONS += $(CPU_OPTIONS)
LIBRARIES = $(FIRMWARE_LINK)
WORK := $(FIRMWARE)run app && echo passes
endif

app: $(UNITS:=.o)
	$(LINK) $(OPTIONS) $(LINKER) -Wl,--gc-sections $(LDFLAGS) $^ $(LIBRARIES) -o $@

%.o: %.c
	$(CC) $(OPTIONS) -c $< -o $@

%.o: %.cc
	$(CXX) $(OPTIONS) -c $< -o $@

%.o: %.cpp
	$(CXX) $(OPTIONS) -c $< -o $@

work:
	@$(WORK)

other:
	@$(OTHER)
