# How C is compiled, for the Makefile and for a build of the Halide autoscheduler alone.

PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wno-missing-field-initializers
# Nothing is fused, so that a model gives the same bits on every CPU.
LANGUAGE := -std=c11 -D_GNU_SOURCE -ffp-contract=off
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZE) -fstack-protector-strong $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(SANITIZE) $(CFLAGS) -Wl,-z,relro,-z,now $(LDFLAGS)

has = $(shell $(PKG_CONFIG) --exists $(1) && echo $(1))
flags_of = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1) 2>/dev/null))
libs_of = $(shell $(PKG_CONFIG) --libs $(1))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
sources_in = $(sort $(shell find $(1) -name '*.c'))
