#include "clients/cli/binary/demangle.h"

#include "base/text.h"

#include <dlfcn.h>

typedef char *demangler(const char *name, char *buffer, size_t *size, int *status);

/* Loaded on demand, so that the launcher does not pay for it at every start. */
char *demangle(const char *name)
{
    static void *library;
    if (!library)
        library = dlopen("libstdc++.so.6", RTLD_LAZY);
    demangler *function = library ? (demangler *)dlsym(library, "__cxa_demangle") : NULL;
    char *plain =
        function && text_starts(name, "_Z") ? function(name, NULL, NULL, &(int){0}) : NULL;
    return plain ? plain : mem_string(name);
}
