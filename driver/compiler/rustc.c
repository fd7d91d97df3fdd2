/* rustc. It optimises codegen units on several threads, which would all write to one pair. Each
 * thread but the first needs a token from the jobserver, so it is given one that has none. */
#include "base/file.h"
#include "base/text.h"
#include "driver/compiler/compile.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Any number would do that is below every limit on descriptors and not in use. */
enum { FIXED_OPTIONS_FD = 201 };

/* The value of --NAME VALUE, --NAME=VALUE, -X VALUE or -XVALUE at words[*i], or NULL. */
static const char *value_of(const struct strv *words, size_t *i, const char *name)
{
    const char *arg = words->items[*i];
    if (!arg || !text_starts(arg, name))
        return NULL;
    const char *rest = arg + strlen(name);
    if (!*rest)
        return *i + 1 < words->count ? words->items[++*i] : "";
    if (name[1] != '-')
        return rest;
    return *rest == '=' ? rest + 1 : NULL;
}

static bool emits_code(const char *list)
{
    return strstr(list, "link") || strstr(list, "obj") || strstr(list, "asm") ||
           strstr(list, "llvm-");
}

static void read_command(const struct strv *words, struct reading *reading)
{
    bool optimises = false, prints = false, has_emit = false, has_code = false, announces = false;
    /* A crate's hash covers LLVM's options, so a path that changed would change the output. An
     * incremental build needs just that, or it would keep code made under earlier advice. */
    reading->same_path = true;
    for (size_t i = 1; i < words->count; i++) {
        const char *arg = words->items[i], *value;
        if ((value = value_of(words, &i, "-C")) || (value = value_of(words, &i, "--codegen"))) {
            if (text_starts(value, "opt-level=") || text_starts(value, "opt_level="))
                optimises = !text_ends(value, "=0");
            reading->same_path &= !text_starts(value, "incremental=");
        } else if ((value = value_of(words, &i, "--emit"))) {
            has_emit = true;
            has_code |= emits_code(value);
        } else if ((value = value_of(words, &i, "--json"))) {
            announces |= strstr(value, "artifacts") != NULL;
        } else if ((value = value_of(words, &i, "-o"))) {
            reading->output = value;
        } else if ((value = value_of(words, &i, "--print"))) {
            prints |= !text_starts(value, "link-args") && !text_starts(value, "native-static-libs");
        } else if (!strcmp(arg, "-O")) {
            optimises = true;
        } else if (!strcmp(arg, "-") || (*arg != '-' && text_ends(arg, ".rs"))) {
            strv_add(&reading->sources, arg);
        }
    }
    /* A debug build has nothing to ask, and should keep its threads. */
    reading->compiles = reading->sources.count && optimises && !prints && (has_code || !has_emit);
    /* cargo starts a crate's dependants when it reads this. */
    if (announces && reading->same_path) {
        reading->awaited = "\"emit\":\"metadata\"}";
    }
}

/* Once dependants have started, a compile without advice must give the crate the same hash. So
 * the options are in a file, which rustc does not hash and LLVM reads, and which can be empty. */
static bool add_options_by_file(const struct strv *options, struct advised *advised,
                                struct err *err)
{
    struct buf text = {0};
    for (size_t i = 0; i < options->count; i++)
        buf_printf(&text, "%s\n", options->items[i]);
    int file = file_in_memory("options", buf_text(&text), text.size, err);
    int fixed = file < 0 ? -1 : fcntl(file, F_DUPFD_CLOEXEC, FIXED_OPTIONS_FD);
    file_close(&file);
    buf_free(&text);
    if (fixed < 0)
        return FAIL_SYSTEM(err, "cannot pass options to rustc");
    advised->inherited[2] = fixed;
    strv_adopt(&advised->argv, mem_format("-Cllvm-args=@%s", file_fd_path(fixed).text));
    return true;
}

static bool advise(const struct compile *compile, const struct additions *additions,
                   struct advised *advised, struct err *err)
{
    char *const *argv = compile->argv;
    const struct strv *llvm_options = &additions->llvm_options;
    if (pipe2(advised->inherited, O_CLOEXEC) < 0)
        return FAIL_SYSTEM(err, "cannot make a jobserver for rustc");
    strv_adopt(&advised->environment, mem_format("CARGO_MAKEFLAGS=-j --jobserver-auth=%d,%d",
                                                 advised->inherited[0], advised->inherited[1]));
    for (size_t i = 0; i < compile->head; i++)
        strv_add(&advised->argv, *argv++);
    if (*argv && **argv == '+') /* rustup's toolchain */
        strv_add(&advised->argv, *argv++);
    if (compile->reading.awaited && !add_options_by_file(llvm_options, advised, err))
        return false;
    for (size_t i = 0; !compile->reading.awaited && i < llvm_options->count; i++)
        strv_adopt(&advised->argv, mem_format("-Cllvm-args=%s", llvm_options->items[i]));
    strv_extend(&advised->argv, argv);
    return true;
}

const struct family family_rustc = {
    .names = NAMES("rustc", "clippy-driver"),
    .askers = ASKER_ADVISOR,
    .language = "rust",
    .version_flag = "-vV",
    .version_marker = "LLVM version: ",
    .has_own_version = true,
    .quoting = QUOTING_LINES,
    .read = read_command,
    .advise = advise,
    .sample = {"sample.rs",
               "extern \"C\" { fn tick(n: i32) -> i32; }\n"
               "unsafe fn some(mut n: i32) -> i32 { while tick(n) != 0 { n ^= tick(!n); } n }\n"
               "#[no_mangle] pub unsafe fn work(n: i32) -> i32 { some(n) ^ some(!n) }\n",
               NAMES("-Copt-level=z", "-Ccodegen-units=1", "--crate-type=lib", "--emit=obj")}};
