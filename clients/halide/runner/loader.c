/* The plugin that a generator loads. The tuner is not linked with Halide, so that it uses the
 * generator's. Python keeps its Halide private, so this makes it public and then loads the tuner.
 */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void load_tuner(void)
{
    dlopen("libHalide.so", RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    dlopen("libHalide.so." CCGYM_HALIDE_VERSION, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    Dl_info own;
    dladdr((void *)load_tuner, &own);
    const char *slash = strrchr(own.dli_fname, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*stuner-" CCGYM_HALIDE_VERSION ".so",
             slash ? (int)(slash + 1 - own.dli_fname) : 0, own.dli_fname);
    if (dlopen(path, RTLD_LAZY))
        return;
    fprintf(
        stderr,
        "ccgym: error: cannot load the tuner for Halide " CCGYM_HALIDE_VERSION
        ", which the generator must use, and export if it links it statically (-rdynamic): %s\n",
        dlerror());
    _exit(1);
}
