#pragma once

#include "model/models.h"

/* The shipped files: the inlining model of --policy model, and the models of --policy small. */
struct shipped {
    const char *bytes;
    size_t size;
};
struct shipped shipped_inline(void);
struct shipped shipped_small(void);

/* As models_load, from a file. Errors name it. A NULL path is the shipped inlining model. */
bool models_load_file(struct models *models, const char *path, struct err *err);

static inline bool models_load_shipped(struct models *models, struct shipped file, struct err *err)
{
    return models_load(models, file.bytes, file.size, err);
}

/* Puts a file into the program, from NAME to NAME_end. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #name ", " #name "_end\n"                                                    \
            ".hidden " #name ", " #name "_end\n" #name ": .incbin \"" path "\"\n" #name "_end:\n"  \
            ".popsection");                                                                        \
    extern const char name[], name##_end[]
#define EMBEDDED(name) ((struct shipped){name, (uintptr_t)name##_end - (uintptr_t)(name)})
