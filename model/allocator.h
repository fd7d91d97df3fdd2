/* The allocator that hosts offer. A block that is given back serves the next of its size class. */
#pragma once

#include "proto/ccgym_policy.h"

extern const struct ccgym_allocator allocator_caching;
