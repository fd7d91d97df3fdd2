/* A small program that gives a compiler something to inline, and too few registers. */
#pragma once

#include "driver/compiler/compiler.h"

/* Writes it into `dir`, and adds the command that compiles it there to the file "out". */
bool doctor_sample(const struct compiler *compiler, const char *dir, struct strv *argv,
                   struct err *err);
