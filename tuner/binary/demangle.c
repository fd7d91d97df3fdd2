#include "tuner/binary/demangle.h"

#include "base/buf.h"
#include "base/text.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <string.h>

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

/* Of the brackets that open at `text`, with all that they hold. */
static size_t bracketed_length(const char *text)
{
    size_t length = 0;
    for (int depth = 0; text[length] && (depth || !length); length++)
        depth += !!strchr("<([", text[length]) - !!strchr(">)]", text[length]);
    return length;
}

char *bare_name(const char *demangled, bool with_template_arguments)
{
    static const char unnamed[] = "(anonymous namespace)::";
    struct buf name = {0};
    for (const char *at = demangled; *at;) {
        size_t length = strchr("<([", *at) ? bracketed_length(at) : 1;
        bool is_wanted = *at == '<' ? with_template_arguments : !strchr("([", *at);
        if (text_starts(at, unnamed))
            length = strlen(unnamed);
        else if (!fnmatch("operator[!_[:alnum:]]*", at, 0) &&
                 (at == demangled || strchr(": ", at[-1])))
            length = 9 + strcspn(at + 9, "(");
        else if (*at == '(' && name.size)
            break;
        if (is_wanted)
            buf_append(&name, at, length);
        name.size = *at == ' ' ? 0 : name.size;
        at += length;
    }
    char *bare = mem_copy(buf_text(&name), name.size);
    buf_free(&name);
    return bare;
}
