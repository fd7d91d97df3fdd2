#include "driver/compiler/plugin.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <unistd.h>

static bool is_turned_off(void)
{
    const char *given = getenv("CCGYM_LLVM_PLUGIN");
    return given && !strcmp(given, "none");
}

static struct strv folders(void)
{
    const char *given = getenv("CCGYM_LLVM_PLUGIN");
    char *own = file_own_dir();
    struct strv all = {0};
    if (!given || !*given) {
        strv_adopt(&all, file_resolve(own, "llvm"));
        strv_adopt(&all, file_resolve(own, "../lib/ccgym/llvm"));
    } else if (!is_turned_off()) {
        strv_adopt(&all, file_resolve(NULL, given));
    }
    free(own);
    return all;
}

/* LLVM keeps its C++ interface only among releases with the same first two numbers. */
char *plugin_for(unsigned major, unsigned minor)
{
    struct strv all = folders();
    char *found = NULL;
    for (size_t i = 0; !found && i < all.count; i++) {
        found = mem_format("%s/" PLUGIN_STEM "%u.%u.so", all.items[i], major, minor);
        if (access(found, R_OK) < 0)
            mem_replace(&found, NULL);
    }
    strv_free(&all);
    return found;
}

struct strv plugin_list_all(void)
{
    struct strv all = folders(), paths = {0};
    for (size_t i = 0; i < all.count; i++) {
        struct strv names = {0};
        file_list(AT_FDCWD, all.items[i], &names);
        for (size_t k = 0; k < names.count; k++)
            if (text_starts(names.items[k], PLUGIN_STEM))
                strv_adopt(&paths, file_resolve(all.items[i], names.items[k]));
        strv_free(&names);
    }
    strv_free(&all);
    return paths;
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
