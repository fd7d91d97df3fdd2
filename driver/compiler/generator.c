#include "driver/compiler/generator.h"

#include "base/file.h"
#include "base/text.h"
#include "driver/system/say.h"

#include <unistd.h>

enum { FIRST_WITH_NAMED_AUTOSCHEDULERS = 15, NEWEST_LIKELY_HALIDE = 60 };
enum { PROBE_TIMEOUT_MS = 60000, BUILD_TIMEOUT_MS = 3600000 };

/* The last one counts, as it does for the generator. */
static const char *value_of(char *const *argv, const char *flag)
{
    const char *value = NULL;
    for (; *argv; argv++)
        if (!strcmp(*argv, flag) && argv[1])
            value = *++argv;
    return value;
}

static void read_command(const struct strv *words, struct reading *reading)
{
    const char *name = value_of(words->items, "-g");
    strv_add(&reading->sources, name ? name : text_basename(words->items[0]));
    reading->compiles = true;
}

static bool advise(const struct compile *compile, const struct additions *additions,
                   struct advised *advised, struct err *err)
{
    (void)additions;
    (void)err;
    strv_extend(&advised->argv, compile->argv);
    return true;
}

const struct family family_generator = {.askers = ASKER_HALIDE,
                                        .version_marker = "Halide",
                                        .quoting = QUOTING_GNU,
                                        .read = read_command,
                                        .advise = advise};

/* The folder in the user's cache, or NULL. The error is empty unless this ccgym has the source. */
static char *build_from_source(const char *own, struct err *err)
{
    char *script = mem_format("%s/../lib/ccgym/source/clients/halide/first-use", own),
         *folder = NULL;
    struct buf output = {0};
    struct process_setup find = {.argv = (char *[]){"bash", script, "--find", (char *)own, NULL}},
                         build = {.argv = (char *[]){"bash", script, (char *)own, NULL}};
    *err = (struct err){""};
    bool ok = access(script, R_OK) == 0;
    if (ok && !process_output(find, PROBE_TIMEOUT_MS, &output, err)) {
        say("building the autoscheduler for your Halide, which takes a minute or two, once");
        ok = process_output(build, BUILD_TIMEOUT_MS, &output, err);
    }
    if (ok) {
        folder = mem_format("%.*s", (int)strcspn(buf_text(&output), "\n"), buf_text(&output));
        *err = (struct err){""};
    }
    buf_free(&output);
    free(script);
    return folder;
}

static char *find_in(const char *own, const char *const *dirs, const char *stem, const char *suffix,
                     unsigned *version)
{
    for (unsigned major = NEWEST_LIKELY_HALIDE; major; major--) {
        for (const char *const *dir = dirs; *dir; dir++) {
            char *path = mem_format("%s/%s/%s-%u%s", own, *dir, stem, major, suffix);
            if ((!*version || *version == major) && access(path, R_OK) == 0) {
                *version = major;
                return path;
            }
            free(path);
        }
    }
    return NULL;
}

char *generator_find(const char *stem, const char *suffix, unsigned *version, struct err *err)
{
    char *own = file_own_dir();
    char *found = find_in(own, NAMES("halide", "../lib/ccgym/halide"), stem, suffix, version);
    char *cached = found ? NULL : build_from_source(own, err);
    if (cached && !(found = find_in(cached, NAMES("."), stem, suffix, version)))
        err_set(err, "the generator uses Halide %u, so name that one's folder in CCGYM_HALIDE_ROOT",
                *version);
    else if (!found && !*err->text && *version)
        err_set(err, "ccgym was not built for Halide %u (make halide HALIDE=FOLDER)", *version);
    else if (!found && !*err->text)
        err_set(err, "ccgym was built without Halide (pip install halide, and then make halide)");
    free(cached);
    free(own);
    return found;
}

/* From the name of the library that it loads, or 0 if that does not say, as PyPI's does not. */
static unsigned version_of(const char *generator)
{
    struct buf output = {0};
    struct err ignored;
    process_run(
        (struct process_setup){.argv = (char *[]){(char *)generator, NULL},
                               .environment = (char *[]){"LD_TRACE_LOADED_OBJECTS=1", NULL}},
        PROBE_TIMEOUT_MS, &output, &ignored);
    const char *name = strstr(buf_text(&output), "libHalide");
    name = name ? name + strlen("libHalide") : "";
    unsigned version =
        (unsigned)strtoul(name + (text_starts(name, ".so.") ? strlen(".so.") : 0), NULL, 10);
    buf_free(&output);
    return version;
}

static char *outputs_of(char *const *argv)
{
    const char *name = NULL;
    for (const char *const *flag = NAMES("-n", "-f", "-g"); !name && *flag; flag++)
        name = value_of(argv, *flag);
    name = name ? name : "pipeline";
    return mem_format("%s/%s", value_of(argv, "-o"),
                      strrchr(name, ':') ? strrchr(name, ':') + 1 : name);
}

static size_t count_targets(char *const *argv)
{
    size_t count = 0;
    for (; *argv; argv++)
        if (text_starts(*argv, "target="))
            for (const char *comma = (count = 0, *argv); comma; comma = strchr(comma + 1, ','))
                count++;
    return count;
}

/* Another autoscheduler's parameters go with it. */
static bool is_replaced(const char *word, char *const *argv)
{
    if (text_starts(word, "autoscheduler."))
        return !text_among("autoscheduler=CCGym", (const char *const *)argv) &&
               fnmatch("autoscheduler.@(tuning|estimate)*", word, FNM_EXTMATCH) != 0;
    return text_starts(word, "autoscheduler=") || text_starts(word, "auto_schedule=");
}

static bool emits(const char *list, const char *pattern)
{
    char *padded = mem_format(",%s,", list);
    bool is_there = !fnmatch(pattern, padded, FNM_EXTMATCH);
    free(padded);
    return is_there;
}

bool generator_command(char *const *given, const char *plugin, struct strv *argv,
                       struct generated *outputs, struct err *err)
{
    char *path = process_find(given[0]);
    if (!path)
        return FAIL(err, "cannot find the generator %s", given[0]);
    unsigned version = version_of(path);
    char *library =
        plugin ? file_resolve(NULL, plugin) : generator_find("autoscheduler", ".so", &version, err);
    /* A wrapper hides which Halide the generator has, but the autoscheduler is built for just one.
     */
    if (!version && plugin && text_starts(text_basename(plugin), "autoscheduler-"))
        version = (unsigned)strtoul(text_basename(plugin) + strlen("autoscheduler-"), NULL, 10);
    const char *emitted = value_of(given, "-e"), *plugins = value_of(given, "-p");
    size_t targets = count_targets(given);
    bool ok = library &&
              (targets || FAIL(err, "the generator needs a target, such as target=host")) &&
              (value_of(given, "-o") || FAIL(err, "the generator needs -o DIR")) &&
              file_make_dirs(value_of(given, "-o"), 0777, err);
    strv_adopt(argv, path);
    for (char *const *arg = given + 1; ok && *arg; arg++) {
        if (text_among(*arg, NAMES("-e", "-o", "-p", "-s")) && arg[1])
            arg++;
        else if (!is_replaced(*arg, given))
            strv_add(argv, *arg);
    }
    if (ok) {
        emitted = emitted ? emitted : "static_library,c_header,registration";
        bool has_archive = emits(emitted, "*,static_library,*"),
             has_objects = emits(emitted, "*,@(o|object),*");
        *outputs = (struct generated){outputs_of(given), has_objects && !has_archive ? ".o" : ".a",
                                      !has_archive && !has_objects, targets};
        strv_add(argv, "-e");
        strv_adopt(argv, mem_format("%s,schedule%s", emitted,
                                    outputs->is_library_unwanted ? ",static_library" : ""));
        strv_add(argv, "-p");
        strv_adopt(argv, mem_format("%s%s%s", library, plugins ? "," : "", plugins ? plugins : ""));
        if (version && version < FIRST_WITH_NAMED_AUTOSCHEDULERS)
            STRV_ADD(argv, "-s", "CCGym", "auto_schedule=true");
        else
            strv_add(argv, "autoscheduler=CCGym");
    }
    free(library);
    return ok;
}
