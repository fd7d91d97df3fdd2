/* The objective of size. Its unit is a byte of code. No I/O. */
#pragma once

#include "tuner/objective/objective.h"

struct size_objective {
    struct objective objective;
    struct weighting weighting;
    /* What the last link has shown. */
    struct linkage linkage;
    /* Functions that it drops. For one that it folds into another, and so drops only as it is, the
     * value is its code. */
    struct map dead;
};

extern const struct priors size_priors[];

/* It knows of no link yet. */
struct size_objective size_objective(struct weighting weighting);
void size_objective_forget(struct size_objective *size);
