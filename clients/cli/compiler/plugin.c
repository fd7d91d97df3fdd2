#include "clients/cli/compiler/plugin.h"

#include "base/file.h"
#include "base/text.h"

#include <unistd.h>

static bool is_turned_off(void)
{
    const char *given = getenv("CCGYM_LLVM_PLUGIN");
    return given && !strcmp(given, "none");
}

/* LLVM keeps its C++ interface only among releases with the same first two numbers. */
char *plugin_for(unsigned major, unsigned minor)
{
    const char *given = getenv("CCGYM_LLVM_PLUGIN");
    char *own = file_own_dir(), *found = NULL;
    const char *const *dirs[] = {NAMES("llvm", "../lib/ccgym/llvm"), NAMES(given)};
    bool is_given = given && *given;
    for (const char *const *dir = dirs[is_given]; !found && *dir && !is_turned_off(); dir++) {
        char *folder = file_resolve(is_given ? NULL : own, *dir);
        char *path = mem_format("%s/" PLUGIN_STEM "%u.%u.so", folder, major, minor);
        found = access(path, R_OK) == 0 ? mem_string(path) : NULL;
        free(path);
        free(folder);
    }
    free(own);
    return found;
}

void plugin_explain_lack(const struct compiler *compiler, struct err *err)
{
    const char *name = text_basename(compiler->path);
    char *path = plugin_for(compiler->llvm, compiler->llvm_minor);
    if (is_turned_off())
        err_set(err, "CCGYM_LLVM_PLUGIN turns ccgym's LLVM plugin off");
    else if (compiler->llvm < FIRST_INTERACTIVE_LLVM)
        err_set(err, "%s cannot load ccgym's LLVM plugin (it needs LLVM %d or later)", name,
                FIRST_INTERACTIVE_LLVM);
    else if (path)
        err_set(err, "%s cannot load %s, as it is another build of LLVM", name, path);
    else
        err_set(err,
                "ccgym has no LLVM plugin for %s, which is LLVM %u.%u (install its headers, from "
                "llvm-%u-dev or conda's llvmdev, and build ccgym again)",
                name, compiler->llvm, compiler->llvm_minor, compiler->llvm);
    free(path);
}
