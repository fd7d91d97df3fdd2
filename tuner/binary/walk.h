/* Reads one function's code. It follows every path, and keeps track of the stack pointer and of the
 * registers that hold constants. No I/O. */
#pragma once

#include "tuner/binary/image.h"
#include "tuner/binary/routine.h"

/* Needs the routine's address and size. Its calls get only a target, and its references only an
 * address, which may be anything's. */
void walk_routine(const struct image *image, struct decoder *decoder, struct routine *routine);
/* Where the linker's stub at this address leads, or 0. */
uint64_t walk_stub(const struct image *image, struct decoder *decoder, uint64_t address);
