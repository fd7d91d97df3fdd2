#include "tuner/capture/cross.h"

#include "base/text.h"
#include "driver/compiler/compiler.h"
#include "driver/system/process.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/utsname.h>

enum { PROBE_TIMEOUT_MS = 60000 };

/* The target before the compiler's own name, or NULL. In musl-gcc or afl-clang there is none. */
static char *target_in_name(const char *path)
{
    char *name = mem_string(text_basename(path)), *dash = strrchr(name, '-');
    if (dash && dash[1] >= '0' && dash[1] <= '9') {
        *dash = '\0';
        dash = strrchr(name, '-');
    }
    if (dash)
        *dash = '\0';
    if (dash && compiler_is_named(path) &&
        (strchr(name, '-') || text_among(name, NAMES("avr", "msp430"))))
        return name;
    free(name);
    return NULL;
}

static bool is_native(const char *target)
{
    struct utsname host;
    return uname(&host) == 0 && text_starts(target, host.machine) && strstr(target, "-linux");
}

/* Has it preprocess nothing, verbosely, with those options that choose among its headers. */
static bool ask(const struct strv *argv, const char *directory, struct buf *answer, struct err *err)
{
    struct strv probe = {0};
    bool is_cxx = strstr(text_basename(argv->items[0]), "++");
    STRV_ADD(&probe, argv->items[0], "-E", "-v", "-x", is_cxx ? "c++" : "c", "/dev/null");
    for (char *const *word = argv->items + 1; *word; word++) {
        if (text_among(*word, NAMES("--sysroot", "-specs", "--specs")) && word[1])
            STRV_ADD(&probe, word[0], word[1]);
        else if (!fnmatch("@(-m!(llvm)|--sysroot=*|?(-)-specs=*|-nostdinc*)", *word, FNM_EXTMATCH))
            strv_add(&probe, *word);
    }
    bool ok = process_run((struct process_setup){.argv = probe.items,
                                                 .directory = directory,
                                                 .environment = (char *[]){"LC_ALL=C", NULL}},
                          PROBE_TIMEOUT_MS, answer, err);
    strv_free(&probe);
    return ok;
}

/* gcc's own headers, such as its intrinsics, are left out, as clang has its own. */
static void read_answer(char *rest, char **target, struct strv *headers)
{
    bool is_listing = false;
    for (const char *line; (line = text_next_line(&rest));) {
        if (text_starts(line, "Target: "))
            mem_replace(target, line + strlen("Target: "));
        if (*line != ' ')
            is_listing = text_starts(line, "#include <...>");
        else if (is_listing && fnmatch("*/@(gcc|gcc-cross)/+([!/])/+([!/])/include?(-fixed)", line,
                                       FNM_EXTMATCH) != 0)
            STRV_ADD(headers, "-idirafter", line + 1);
    }
}

bool cross_options(const struct strv *argv, const char *directory, struct strv *options,
                   struct err *err)
{
    for (size_t i = 1; i < argv->count; i++)
        if (text_starts(argv->items[i], "--target=") || !strcmp(argv->items[i], "-target"))
            return true;
    struct buf answer = {0};
    struct strv headers = {0};
    char *target = target_in_name(argv->items[0]);
    bool ok = ask(argv, directory, &answer, err) || !process_blames_machine(err->text);
    if (answer.size)
        read_answer(answer.data, &target, &headers);
    if (target && !is_native(target)) {
        strv_adopt(options, mem_format("--target=%s", target));
        if (headers.count)
            strv_add(options, "-nostdlibinc");
        strv_extend(options, headers.items);
    }
    free(target);
    strv_free(&headers);
    buf_free(&answer);
    return ok;
}
