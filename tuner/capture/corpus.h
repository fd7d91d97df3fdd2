/* A corpus in MLGO's layout: a description, and NAME.bc and NAME.cmd for each module. gcc's has
 * NAME.i, its preprocessed source, in place of NAME.bc. */
#pragma once

#include "base/buf.h"
#include "driver/compiler/compiler.h"

/* A corpus of clang's has the first, which every release reads. */
enum { CORPUS_FORMAT_FOR_CLANG = 1, CORPUS_FORMAT = 2 };
#define CORPUS_DESCRIPTION "corpus_description.json"

struct corpus {
    char *dir; /* absolute */
    struct strv modules;
    struct strv sources;  /* their absolute paths, or none if the corpus does not say */
    struct strv override; /* options for every module in place of its own, if there are any */
    bool has_override;    /* even an empty one */
    bool has_thinlto, is_for_gcc;
    char *captured_with; /* a compiler's path, or NULL */
    struct compiler compiler;
};

/* Reads the description. Free it whether or not this succeeds. */
bool corpus_open(struct corpus *corpus, const char *dir, struct err *err);
/* With a NULL name it takes a clang of the version that made the corpus, or else the newest. For
 * gcc's it takes the one of the same name. */
bool corpus_choose_compiler(struct corpus *corpus, const char *name, struct err *err);
/* The module's index, or -1. */
ptrdiff_t corpus_find(const struct corpus *corpus, const char *name, struct err *err);
NEVER_NULL char *corpus_path(const struct corpus *corpus, size_t module, const char *suffix);
/* That of the file with a module's code. */
const char *corpus_suffix(bool is_for_gcc);
/* The name of its source file, or else its own. It may have no folder even if one is wanted. */
NEVER_NULL char *corpus_source(const struct corpus *corpus, size_t module, bool with_folder);
/* Changes whenever the module's files, the description or the compiler do. */
uint64_t corpus_stamp(const struct corpus *corpus, size_t module);
/* Adds the command that compiles a module, and writes its object to stdout. `remarks` is a file for
 * LLVM's remark on each inlining decision, or NULL. */
bool corpus_command(const struct corpus *corpus, size_t module, const char *remarks,
                    struct strv *argv, struct err *err);
/* Without advice. */
bool corpus_compile(const struct corpus *corpus, size_t module, struct buf *object,
                    struct err *err);
/* Appends the text of its description. */
void corpus_describe(const struct corpus *corpus, struct buf *text);
void corpus_free(struct corpus *corpus);
