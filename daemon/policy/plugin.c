#include "daemon/policy/plugin.h"

#include "base/file.h"
#include "base/text.h"
#include "daemon/loop/trust.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

enum { LARGEST_PLUGIN = 1 << 30 };

void plugin_add_shipped_dirs(struct strv *dirs)
{
    char *own = file_own_dir(), *prefix = file_dirname(own);
    char *built = file_resolve(own, "policies");
    if (access(built, F_OK) == 0)
        strv_add(dirs, built);
    else
        strv_adopt(dirs, file_resolve(prefix, "lib/ccgym/policies"));
    free(built);
    free(prefix);
    free(own);
}

char *plugin_find(const struct strv *dirs, const char *name)
{
    for (size_t i = 0; i < dirs->count; i++) {
        char *path =
            mem_format("%s/%s%s", dirs->items[i], name, text_ends(name, ".so") ? "" : ".so");
        if (access(path, F_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

void plugin_list(const struct strv *dirs, struct strv *names)
{
    struct strv files = {0};
    for (size_t i = 0; i < dirs->count; i++)
        file_list(AT_FDCWD, dirs->items[i], &files);
    for (size_t i = 0; i < files.count; i++) {
        char *file = files.items[i];
        if (!text_ends(file, ".so"))
            continue;
        file[strlen(file) - strlen(".so")] = '\0';
        if (!strv_contains(names, file))
            strv_add(names, file);
    }
    strv_free(&files);
}

bool plugin_copy(struct plugin *plugin, const char *path, struct err *err)
{
    struct buf bytes = {0};
    int copy = -1;
    if (trust_read(path, LARGEST_PLUGIN, &bytes, err))
        copy = file_in_memory("ccgym-plugin", bytes.data, bytes.size, err);
    buf_free(&bytes);
    *plugin = (struct plugin){.copy = copy < 0 ? 0 : copy};
    return copy >= 0;
}

bool plugin_open(struct plugin *plugin, struct err *err)
{
    struct fd_path path = file_fd_path(plugin->copy);
    plugin->library = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    if (!plugin->library) {
        const char *cause = dlerror();
        if (text_starts(cause, path.text))
            cause += strlen(path.text) + strlen(": ");
        return FAIL(err, "cannot load it: %s", cause);
    }
    const struct ccgym_policy *ops = dlsym(plugin->library, "ccgym_policy");
    if (!ops)
        return FAIL(err, "it does not export \"ccgym_policy\" (see ccgym_policy.h)");
    if (ops->abi_version != CCGYM_ABI_VERSION)
        return FAIL(err, "it has ABI version %u, and this daemon has %d", ops->abi_version,
                    CCGYM_ABI_VERSION);
    if (ops->size < offsetof(struct ccgym_policy, flags) || !ops->decide)
        return FAIL(err, "its \"ccgym_policy\" needs a size and a decide function");
    memcpy(&plugin->ops, ops, ops->size < sizeof *ops ? ops->size : sizeof *ops);
    return true;
}

void plugin_close(struct plugin *plugin)
{
    /* Some libraries cannot be unloaded. The descriptor of such a one stays open, or the next
     * plugin to get that number would be taken for it. */
    void *resident = NULL;
    if (plugin->library) {
        dlclose(plugin->library);
        resident = dlopen(file_fd_path(plugin->copy).text, RTLD_LAZY | RTLD_NOLOAD);
    }
    if (resident)
        dlclose(resident);
    else if (plugin->copy)
        close(plugin->copy);
    *plugin = (struct plugin){0};
}
