# Options for a Cortex-M4 image with newlib, for clang or for arm-none-eabi-gcc.
FIRMWARE := $(dir $(lastword $(MAKEFILE_LIST)))
CPU := -mcpu=cortex-m4 -mthumb -mfloat-abi=soft
library = $(shell arm-none-eabi-gcc $(CPU) -print-file-name=$(1))
ifneq ($(findstring clang,$(CC)),)
CPU_OPTIONS := --target=thumbv7em-none-eabi $(CPU) -fshort-enums -fomit-frame-pointer -isystem /usr/include/newlib
else
CPU_OPTIONS := $(CPU)
endif
FIRMWARE_LINK = -nostdlib -T $(FIRMWARE)board.ld $(call library,libc_nano.a) $(call library,libgcc.a)
vpath start.c $(FIRMWARE)
