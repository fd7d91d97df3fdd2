/* gcc. It asks nothing itself, so all of its advice is options. Its commands are read as clang's
 * are, as only its version line tells it from clang. */
#include "driver/compiler/gcc.h"

#include "base/file.h"
#include "base/text.h"
#include "driver/compiler/gcc_profile.h"
#include "driver/compiler/gcc_risks.h"
#include "driver/compiler/gnu_options.h"
#include "kinds/level_menu.h"

#include <regex.h>

static unsigned stages_of(const struct compile *compile)
{
    const struct reading *reading = &compile->reading;
    const char *level = gnu_level(&compile->words);
    bool has_sources = reading->sources.count && !reading->only_links;
    /* A link with no level takes that of its objects. */
    if (!reading->compiles || (level ? text_among(level, NAMES("-O0", "-Og")) : has_sources))
        return 0;
    bool has_graph = compile->compiler.gcc >= FIRST_GCC_WITH_GATES &&
                     (reading->links || reading->sources.count == 1);
    return (has_sources ? STAGE_GCC : 0) | (reading->is_lto ? STAGE_GCC_LINK : 0) |
           (has_graph && (reading->links || !reading->is_for_lto) ? STAGE_GCC_CODE : 0);
}

/* A note has no place in a source, and in any language it names its pass. It may be in colour. */
static void drop_notes(struct buf *errors)
{
    struct buf kept = {0};
    regex_t note;
    if (regcomp(&note, "^(\033\\[[0-9;]*[mK])*(cc1[a-z]*|lto1):.* (tree|rtl)-[a-z0-9_-]+( |$)",
                REG_EXTENDED | REG_NOSUB) != 0)
        return;
    for (char *line = errors->data, *end = line + errors->size, *next; line < end; line = next) {
        next = memchr(line, '\n', (size_t)(end - line));
        next = next ? next + 1 : end;
        char *copy = mem_copy(line, (size_t)(next - line));
        if (regexec(&note, copy, 0, NULL, 0) != 0)
            buf_append(&kept, line, (size_t)(next - line));
        free(copy);
    }
    regfree(&note);
    buf_free(errors);
    *errors = kept;
}

static bool add_spec(const char *options, struct advised *advised, struct err *err)
{
    char *spec = mem_format("*cc1_options:\n+%s\n\n", options);
    int fd = file_in_memory("specs", spec, strlen(spec), err);
    free(spec);
    if (fd < 0)
        return false;
    advised->inherited[0] = fd;
    strv_adopt(&advised->argv, mem_format("-specs=%s", file_fd_path(fd).text));
    return true;
}

/* The order shows in debug information, so it is the one that an export has too. */
static struct strv sorted(const struct strv *options)
{
    struct strv copy = {0};
    strv_extend(&copy, options->items);
    strv_sort(&copy);
    return copy;
}

bool gcc_takes_profile(const struct compile *compile)
{
    const char *path = getenv(PROFILE_VARIABLE);
    return compile->compiler.gcc >= FIRST_GCC_WITH_DUMPDIR && path && *path &&
           compile->reading.sources.count &&
           !kind_is_ruled_out(GCC_SIDE_FILE_FLAGS
                              "|-f?(auto-)profile*|-fbranch-probabilities|--coverage",
                              compile->original.flags ? compile->original.flags : &compile->words);
}

/* ccache would not see the profile. */
static bool add_profile(const struct compile *compile, int choice, struct advised *advised,
                        struct err *err)
{
    const char *dir =
        compile->side_dir ? compile->side_dir : (advised->scratch = file_make_temp_dir(err));
    strv_add(&advised->environment, "CCACHE_DISABLE=1");
    return dir && gcc_add_profile(compile, choice, dir, &advised->argv, err);
}

static bool advise(const struct compile *compile, const struct additions *additions,
                   struct advised *advised, struct err *err)
{
    /* The driver passes its options on in one variable, which holds only 128 KB. A spec file has no
     * such limit. An export draws the line at the same length. */
    enum { LONGEST_WITHOUT_SPEC = 32768 };
    struct strv options = sorted(&additions->options), gates = sorted(&additions->backend_options);
    struct buf line = {0};
    for (size_t i = 0; i < gates.count; i++)
        buf_printf(&line, " %s", gates.items[i]);
    strv_extend(&advised->argv, compile->argv);
    strv_extend(&advised->argv, options.items);
    if (line.size <= LONGEST_WITHOUT_SPEC)
        strv_extend(&advised->argv, gates.items);
    bool ok =
        (line.size <= LONGEST_WITHOUT_SPEC || add_spec(line.data, advised, err)) &&
        (!additions->gcc_profile || add_profile(compile, additions->gcc_profile, advised, err));
    advised->tidy = gates.count ? drop_notes : NULL;
    /* gcc runs itself again in an LTO link, and may find a launcher under its own name. */
    strv_add(&advised->environment, "CCGYM_JOURNAL=");
    strv_free(&options);
    strv_free(&gates);
    buf_free(&line);
    return ok;
}

/* The assembler's option for a listing, up to its file. */
#define LISTING "a*([cdghilmns])"

static bool is_listing(const char *option)
{
    return !fnmatch("-" LISTING "?(=*)", option, FNM_EXTMATCH);
}

/* `list` is what follows -Wa, with its first comma. */
static void add_for_assembler(struct strv *argv, const char *list)
{
    char *copy = mem_string(list + 1), *rest = copy;
    for (const char *part; (part = strsep(&rest, ","));) {
        if (!strcmp(part, "--MD"))
            strsep(&rest, ",");
        else if (!is_listing(part))
            strv_adopt(argv, mem_format("-Wa,%s", part));
    }
    free(copy);
}

void gcc_add_harmless(struct strv *argv, const struct strv *words)
{
    for (size_t i = 0, side; i < words->count; i += side) {
        const char *word = words->items[i];
        if ((side = gnu_side_words(&words->items[i])))
            continue;
        side = gnu_takes_value(word) && i + 1 < words->count ? 2 : 1;
        if (side > 1 && !strcmp(word, "-Xassembler") && is_listing(words->items[i + 1]))
            continue;
        if (text_starts(word, "-Wa,"))
            add_for_assembler(argv, word + strlen("-Wa"));
        else if (text_starts(word, "-Werror="))
            strv_adopt(argv, mem_format("-W%s", word + strlen("-Werror=")));
        else if (strcmp(word, "-Werror") != 0)
            strv_add(argv, word);
        if (side > 1)
            strv_add(argv, words->items[i + 1]);
    }
}

bool gcc_reads_profile(char *const *argv)
{
    while (*argv && fnmatch("-f@(profile-use?(=*)|branch-probabilities)", *argv, FNM_EXTMATCH))
        argv++;
    return *argv;
}

void gcc_add_graph_options(const struct compiler *compiler, const char *dir, struct strv *argv,
                           struct strv *environment)
{
    if (gcc_reads_profile(argv->items) && strv_contains(argv, "-c"))
        strv_add(argv, "-fno-branch-probabilities");
    if (compiler->gcc >= FIRST_GCC_WITH_DUMPDIR)
        strv_add(argv, "-fcallgraph-info=su");
    STRV_ADD(argv, GCC_RISKS_OPTION, "-g0", "-fdiagnostics-color=never", "-dumpdir");
    strv_adopt(argv, mem_format("%s/", dir));
    STRV_ADD(environment, "LC_ALL=C", "CCACHE_DISABLE=1");
    strv_adopt(environment, mem_format("TMPDIR=%s", dir));
}

bool gcc_is_for_code(const char *option)
{
    return !fnmatch("-@(c|w|ansi|pthread|p?(g)|pedantic*|std=*|-param=*|[Omg]*|"
                    "W!([lp],*|a?(,*),-@(" LISTING "?([=,]*)|-MD*))|"
                    "f!(plugin*|module*|use-ld=*|offload*|compare-debug*|self-test*))",
                    option, FNM_EXTMATCH) &&
           !gnu_side_words((char *const[]){(char *)option, NULL});
}

const char *gcc_preprocessed_language(const char *language)
{
    return text_among(language, NAMES("c", "cpp-output"))         ? "cpp-output"
           : text_among(language, NAMES("c++", "c++-cpp-output")) ? "c++-cpp-output"
                                                                  : NULL;
}

/* `given` is the last -x, or "none". g++ takes a C file for C++. */
static const char *language_of(const char *source, const char *given, const char *driver)
{
    const char *dot = strrchr(source, '.');
    bool is_for_cxx = strstr(text_basename(driver), "++");
    if (strcmp(given, "none") != 0 || !dot)
        return given;
    if (text_among(dot, NAMES(".i", ".ii")))
        return dot[2] || is_for_cxx ? "c++-cpp-output" : "cpp-output";
    if (!strcmp(dot, ".c") && !is_for_cxx)
        return "c";
    return !fnmatch(".@(c|cc|cp|cpp|cxx|c++|C|CPP)", dot, FNM_EXTMATCH) ? "c++" : "none";
}

/* Without its inputs, its outputs, and what is for the linker. */
static struct strv options_of(const struct compile *compile)
{
    struct strv all = words_for_link(&compile->words), harmless = {0}, options = {0};
    gcc_add_harmless(&harmless, &all);
    for (size_t i = compile->head; i < harmless.count; i++) {
        const char *word = harmless.items[i];
        const char *value =
            gnu_takes_value(word) && i + 1 < harmless.count ? harmless.items[++i] : NULL;
        if (value && !strcmp(word, "--param"))
            strv_adopt(&options, mem_format("--param=%s", value));
        else if (value && text_among(word, NAMES("--std", "--machine")))
            strv_adopt(&options, mem_format("%s%s", word[2] == 's' ? "-std=" : "-m", value));
        else if (text_starts(word, "--std="))
            strv_add(&options, word + 1);
        else if (*word == '-' && word[1] && !text_starts(word, "-x") &&
                 !text_among(word, NAMES("-c", "-Xlinker", "-l", "-L", "-T", "-u", "-z", "-e")))
            strv_extend(&options, (char *const *)NAMES(word, value));
    }
    strv_free(&all);
    strv_free(&harmless);
    return options;
}

static bool list_jobs(char *const *argv, const char *directory, struct strv *jobs, struct err *err)
{
    (void)err;
    struct compile compile;
    compile_read_as(&compile, &family_gcc, argv, directory);
    const struct reading *reading = &compile.reading;
    struct strv options = options_of(&compile);
    const char *given = "none";
    for (char *const *at = compile.words.items + compile.head; *at; at++) {
        if (text_starts(*at, "-x") && ((*at)[2] || at[1]))
            given = (*at)[2] ? *at + 2 : at[1];
        if (gnu_takes_value(*at) && at[1]) {
            at++;
        } else if (!reading->only_links && strv_contains(&reading->sources, *at)) {
            const char *name = text_basename(*at), *dot = strrchr(name, '.');
            STRV_ADD(jobs, argv[0], "-c");
            strv_extend(jobs, options.items);
            strv_add(jobs, "-o");
            strv_adopt(
                jobs,
                reading->output && !reading->links
                    ? mem_string(reading->output)
                    : mem_format("%.*s.o", (int)(dot ? (size_t)(dot - name) : strlen(name)), name));
            STRV_ADD(jobs, "-x", language_of(*at, given, argv[compile.head - 1]), *at, "");
        }
    }
    strv_free(&options);
    compile_free(&compile);
    return true;
}

const struct family family_gcc = {.names = (const char *const[]){NULL},
                                  .askers = ASKER_LAUNCHER | ASKER_LINK | ASKER_GCC,
                                  .language = "c",
                                  .version_flag = "--version",
                                  .quoting = QUOTING_GNU,
                                  .read = gnu_read_command,
                                  .stages = stages_of,
                                  .jobs = list_jobs,
                                  .advise = advise};
