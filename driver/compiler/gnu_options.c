#include "driver/compiler/gnu_options.h"

#include "base/text.h"

#define SIDE_OPTIONS                                                                               \
    "?(-)-@(Map|dependency-file|out-implib|why-extract|print-archive-stats|reproduce|oformat|"     \
    "time-trace-file|opt-remarks-filename|thinlto-cache-dir|lto-obj-path|retain-symbols-file|"     \
    "aux-info|dumpdir|dumpbase|dumpbase-ext)"
#define SIDE_FLAGS                                                                                 \
    "@(" SIDE_OPTIONS                                                                              \
    "=*|-s|--strip-all|--discard-all|--cref|--orphan-handling=*|?(-)-save-@(temps|stats)*|"        \
    "?(-)-plugin-opt=@(cache-dir=|obj-path=|dwo_dir=|opt-remarks|save-temps|stats-file=)*|"        \
    "--print-@(map|gc-sections|icf-sections|memory-usage)|-@(M|MM)D|-gsplit-dwarf*|"               \
    "-f?(save-)optimization-record*|-ftime-trace*|--time-trace*|-fstack-usage|-M[PG]|-M[FTQ]?*|"   \
    "-Wp,-M*|-fdump-*|-fopt-info*|-fcallgraph-info*|-fdeps-*|"                                     \
    "-ftest-coverage|-flto-incremental*|-fdiagnostics-@(format|*-output)=*|--output=*)"

/* tests/system/lines.test holds this against what gcc and clang say of their options. */
bool gnu_takes_value(const char *arg)
{
    return text_among(
               arg,
               NAMES("-o", "-x", "-I", "-D", "-U", "-L", "-l", "-F", "-B", "-T", "-u", "-z", "-e",
                     "-MF", "-MT", "-MQ", "-MJ", "-include", "-include-pch", "-imacros", "-isystem",
                     "-iquote", "-idirafter", "-iprefix", "-iwithprefix", "-iwithprefixbefore",
                     "-isysroot", "-ivfsoverlay", "--sysroot", "-target", "-arch", "-framework",
                     "-rpath", "-mllvm", "-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor",
                     "--param", "--config", "--output", "--language", "--serialize-diagnostics",
                     "-main-file-name", "-dependency-file", "-dwarf-debug-flags",
                     "-record-command-line", "-triple", "-working-directory", "-aux-info",
                     "-dumpdir", "-dumpbase", "-dumpbase-ext", "-wrapper", "-specs", "--specs",
                     "-imultilib", "-imultiarch", "-A", "-b", "-G", "-J", "-Hd", "-Hf", "-Xf",
                     "-gnatO", "-fintrinsic-modules-path", "--assert", "--define-macro",
                     "--undefine-macro", "--dump", "--dumpbase", "--dumpbase-ext", "--dumpdir",
                     "--entry", "--for-assembler", "--for-linker", "--force-link", "--imacros",
                     "--include", "--include-directory", "--include-directory-after",
                     "--include-prefix", "--include-with-prefix", "--include-with-prefix-after",
                     "--include-with-prefix-before", "--library-directory", "--machine", "--prefix",
                     "--std", "--stdlib", "--rtlib", "--analyzer-output", "-ccc-install-dir",
                     "-ccc-gcc-name", "-cxx-isystem", "-darwin-target-variant",
                     "-darwin-target-variant-triple", "-dependency-dot", "-dsym-dir",
                     "-fexperimental-openacc-macro-override", "-fmodules-user-build-path",
                     "-gen-cdb-fragment-path", "-hlsl-entry", "-iapinotes-modules", "-iframework",
                     "-iframeworkwithsysroot", "-isystem-after", "-iwithsysroot", "-meabi",
                     "-mmlir", "-module-dependency-dir", "-mthread-model", "-resource-dir",
                     "-serialize-diagnostics", "-stdlib++-isystem", "-vfsoverlay", "-Xanalyzer",
                     "-Xclangas", "-Xcuda-fatbinary", "-Xcuda-ptxas")) ||
           text_starts(arg, "-Xarch_") || text_starts(arg, "-Xopenmp-target") ||
           text_starts(arg, "-Xoffload-linker");
}

static bool stops_before_code(const char *arg)
{
    return text_starts(arg, "-print-") || text_starts(arg, "--print-") ||
           text_among(arg, NAMES("-E", "-M", "-MM", "-fsyntax-only", "-###", "--version", "--help",
                                 "-help", "-dumpversion", "-dumpmachine", "--precompile",
                                 "--analyze", "-emit-ast", "-emit-pch", "-cc1as", "--preprocess"));
}

bool gnu_is_source(const char *arg, const char *language)
{
    if (language && strcmp(language, "none") != 0)
        return !text_starts(language, "assembler") && !text_ends(language, "-header");
    const char *dot = strrchr(arg, '.');
    return dot &&
           text_among(dot + 1, NAMES("c", "cc", "cp", "cpp", "cxx", "c++", "C", "CC", "CPP", "CXX",
                                     "C++", "i", "ii", "m", "mm", "M", "mi", "mii", "ll", "bc",
                                     "cu", "hip", "cl", "cppm", "ccm", "cxxm", "c++m", "pcm"));
}

void gnu_read_command(const struct strv *words, struct reading *reading)
{
    const char *language = NULL;
    bool stops = false, only_inputs = false, stops_early = false;
    for (size_t i = 1; i < words->count; i++) {
        const char *arg = words->items[i];
        if (only_inputs || *arg != '-' || !arg[1]) {
            if (gnu_is_source(arg, language))
                strv_add(&reading->sources, arg);
            continue;
        }
        const char *value = gnu_takes_value(arg) && i + 1 < words->count ? words->items[++i] : NULL;
        only_inputs = !strcmp(arg, "--");
        stops |= stops_before_code(arg);
        stops_early |= text_among(arg, NAMES("-c", "-S", "-cc1", "--compile", "--assemble"));
        if (text_among(arg, NAMES("-flto", "-fno-lto")) || text_starts(arg, "-flto="))
            reading->is_lto = reading->is_for_lto = strcmp(arg, "-fno-lto") != 0;
        if (text_starts(arg, "-x") || text_starts(arg, "--language"))
            language = value ? value : arg + (arg[1] == 'x' ? 2 : strcspn(arg, "=") + 1);
        if (!strcmp(arg, "--output") || (text_starts(arg, "-o") && !text_starts(arg, "-obj")))
            reading->output = value ? value : arg + 2;
        if (text_starts(arg, "--output="))
            reading->output = strchr(arg, '=') + 1;
    }
    reading->compiles = reading->sources.count && !stops;
    reading->links = words->count > 1 && !stops && !stops_early;
}

const char *gnu_as_level(const char *word)
{
    if (text_starts(word, "-O"))
        return text_starts(word, "-Obj") ? NULL : word;
    if (!text_starts(word, "--optimize="))
        return !strcmp(word, "--optimize") ? "-O" : NULL;
    static const char *const levels[] = {"-O0", "-O1", "-O2", "-Os", "-Oz", "-Og", "-Ofast"};
    for (size_t i = 0; i < COUNT(levels); i++)
        if (!strcmp(strchr(word, '=') + 1, levels[i] + strlen("-O")))
            return levels[i];
    return "-O3";
}

const char *gnu_level(const struct strv *words)
{
    const char *level = NULL;
    for (size_t i = 1; i < words->count; i += 1 + gnu_takes_value(words->items[i]))
        if (gnu_as_level(words->items[i]))
            level = gnu_as_level(words->items[i]);
    return level;
}

size_t gnu_side_words(char *const *at)
{
    bool is_passed_on = !strcmp(*at, "-Xlinker") && at[1];
    const char *word = at[is_passed_on];
    if (!fnmatch(SIDE_OPTIONS, word, FNM_EXTMATCH) ||
        text_among(word, NAMES("-o", "--output", "-MF", "-MT", "-MQ")))
        /* The linker's option may have its value as a bare word, as in -Wl,-Map app.map. */
        return 2U + is_passed_on + (is_passed_on && at[2] && !strcmp(at[2], "-Xlinker") && at[3]);
    if (!fnmatch(SIDE_FLAGS, word, FNM_EXTMATCH) ||
        (is_passed_on ? !strcmp(word, "-x")
                      : text_starts(word, "-o") && !text_starts(word, "-obj")))
        return (size_t)1 << is_passed_on;
    return 0;
}
