/* What QEMU's plugin tells ccgym. It appends to the file that the variable names. */
#pragma once

#include <stdint.h>

#define COUNTS_VARIABLE "CCGYM_COUNTS"

struct block_count {
    uint64_t address;
    uint64_t code_start; /* where the program's code was loaded, or 0 for a whole machine */
    uint64_t length, instructions; /* of the block, and of all of its runs */
};
