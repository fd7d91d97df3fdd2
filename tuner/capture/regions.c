#include "tuner/capture/regions.h"

#include "base/file.h"
#include "base/text.h"

#include <fnmatch.h>
#include <regex.h>
#include <string.h>
#include <unistd.h>

enum { MOST_SCRIPTS = 64, LARGEST_SCRIPT = 16 << 20 };

/* Only a region has a length after a comma. Up to its equals sign, and a condition after that. */
#define LENGTH ",[[:space:]]*(LENGTH|len|l)[[:space:]]*=([^?}\n]*\\?[^}/\n]*)?"
#define ASSERTION "ASSERT[[:space:]]*\\([^\"]*\"([^\"]+)\""
/* As GNU ld, gold, lld and mold put it. */
#define OVERFLOW                                                                                   \
    "will not fit in region|region [^\n]* overflow|is not within region|(LMA|VMA) [^\n]* "         \
    "overlaps|"                                                                                    \
    "range overlaps with|overflows end of region|relocation truncated to fit|relocation "          \
    "[^\n]*out "                                                                                   \
    "of range|cannot move location counter backwards|unable to move location counter"
#define TOO_LARGE                                                                                  \
    "too (big|large|long)|exceed|overflow|(not|n't) fit|not enough "                               \
    "(space|room|memory|flash)|(larger|bigger) than"
#define INCLUDE "INCLUDE[[:space:]]+\"?([^\"[:space:];]+)"

void regions_widen(const char *script, struct buf *out)
{
    regex_t length;
    regmatch_t parts[3];
    regcomp(&length, LENGTH, REG_EXTENDED);
    for (; regexec(&length, script, COUNT(parts), parts, 0) == 0; script += parts[0].rm_eo) {
        bool has_condition = parts[2].rm_so >= 0;
        int head = has_condition ? parts[2].rm_so : parts[0].rm_eo;
        buf_printf(out, has_condition ? "%.*s 64K + 2 * (%.*s)" : "%.*s 64K + 2 * %.*s", head,
                   script, parts[0].rm_eo - head, script + head);
    }
    buf_puts(out, script);
    regfree(&length);
}

/* In the link's folder, or else in one of its -L. */
static char *find_script(const struct note *link, const char *name)
{
    for (size_t i = 0; i + 1 < link->words.count; i++) {
        if (i && strcmp(link->words.items[i], "-L") != 0)
            continue;
        char *spelling = i ? mem_format("%s/%s", link->words.items[i + 1], name) : mem_string(name);
        bool is_there = access(file_in(link->directory, spelling).text, R_OK) == 0;
        if (is_there)
            return spelling;
        free(spelling);
    }
    return NULL;
}

static void add_includes(const char *script, struct strv *names)
{
    regex_t include;
    regmatch_t parts[2];
    regcomp(&include, INCLUDE, REG_EXTENDED);
    for (; regexec(&include, script, COUNT(parts), parts, 0) == 0; script += parts[0].rm_eo)
        strv_adopt(names,
                   mem_copy(script + parts[1].rm_so, (size_t)(parts[1].rm_eo - parts[1].rm_so)));
    regfree(&include);
}

void regions_each_script(const struct note *link,
                         void (*visit)(void *owner, const char *path, const struct buf *text),
                         void *owner)
{
    struct strv names = {0};
    for (char *const *word = link->words.items + 1; *word; word++) {
        const char *before = !strcmp(word[-1], "-Xlinker") ? word[-2] : word[-1];
        if ((text_among(before, NAMES("-T", "--script")) && strcmp(*word, "-Xlinker") != 0) ||
            text_ends(*word, ".ld") || text_ends(*word, ".lds"))
            strv_add(&names, *word);
    }
    for (size_t i = 0; i < names.count && i < MOST_SCRIPTS; i++) {
        char *spelling = find_script(link, names.items[i]);
        char *path = spelling ? file_resolve(link->directory, spelling) : NULL;
        struct buf script = {0};
        if (path && file_read(path, LARGEST_SCRIPT, &script, &(struct err){""})) {
            add_includes(buf_text(&script), &names);
            visit(owner, spelling, &script);
        }
        buf_free(&script);
        free(spelling);
        free(path);
    }
    strv_free(&names);
}

struct complaint {
    const char *said;
    bool is_overflow;
};

/* A script's assertions are nearly always about room. */
static void find_assertion(void *owner, const char *path, const struct buf *text)
{
    (void)path;
    struct complaint *complaint = owner;
    regex_t assertion;
    regmatch_t parts[2];
    regcomp(&assertion, ASSERTION, REG_EXTENDED);
    for (const char *at = buf_text(text); regexec(&assertion, at, COUNT(parts), parts, 0) == 0;
         at += parts[0].rm_eo)
        complaint->is_overflow |=
            memmem(complaint->said, strlen(complaint->said), at + parts[1].rm_so,
                   (size_t)(parts[1].rm_eo - parts[1].rm_so)) != NULL;
    regfree(&assertion);
}

static bool says(const char *said, const char *pattern)
{
    regex_t compiled;
    regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB | REG_ICASE);
    bool is_there = regexec(&compiled, said, 0, NULL, 0) == 0;
    regfree(&compiled);
    return is_there;
}

static void find_region(void *owner, const char *path, const struct buf *text)
{
    (void)path;
    *(bool *)owner |= says(buf_text(text), LENGTH);
}

bool regions_are_there(const struct note *link)
{
    bool are_there = false;
    for (size_t i = 1; i < link->words.count; i++)
        are_there |=
            !fnmatch("-@(mmcu=*|?(-)specs=*(*/)picolibc*)", link->words.items[i], FNM_EXTMATCH);
    regions_each_script(link, find_region, &are_there);
    return are_there;
}

bool regions_are_blamed(const char *said)
{
    return says(said, TOO_LARGE) || says(said, OVERFLOW);
}

/* A check of firmware's size may fail without a word. The last line, but for the build tool's own,
 * is then a command that it or an earlier step has run. */
bool regions_fail_check(const struct note *link, const char *said)
{
    char *text = mem_string(said), *rest = text;
    const char *last = "";
    for (char *line; (line = text_next_line(&rest));)
        last = *line && !says(line, "^(g?make|ninja|scons)(\\[[0-9]+\\])?: ") ? line : last;
    const bool is_quiet =
        says(last, "^$|size|bytes|flash|stat |wc |ccgym|objcopy|linking|\\.elf") &&
        !says(last, "not found|No such file|denied");
    free(text);
    return regions_are_blamed(said) || (is_quiet && regions_are_there(link));
}

bool regions_overflow(const struct note *link, const char *said)
{
    struct complaint complaint = {said, says(said, OVERFLOW)};
    regions_each_script(link, find_assertion, &complaint);
    return complaint.is_overflow;
}
