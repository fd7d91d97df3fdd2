/* Where a model's bytes come from. */
#pragma once

#include "model/model.h"

/* A NULL path is the inlining model that ccgym ships. Errors start with the path. Free the model
 * whether or not this succeeds. */
bool model_file_load(struct model *model, const char *path, struct err *err);
