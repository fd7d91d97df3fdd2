/* sequence: a fixed list of advice, played from its start in every episode.
 *
 * "---" splits the list into sections, and a job's Nth episode then plays the Nth section.
 * ThinLTO's threads begin their episodes in any order, so `ccgym replay` also puts "@MARK" before
 * each value. An episode whose questions do not have its section's marks moves to a section where
 * they do. */
#include "base/file.h"
#include "base/text.h"
#include "daemon/policy/builtin.h"
#include "kinds/kind.h"
#include "proto/record_format.h"

#include <fnmatch.h>
#include <math.h>

enum { LARGEST_FILE = 256 << 20 };

struct sequence {
    struct buf values; /* doubles, with NaN for "default" */
    struct buf ends;   /* a size_t for each section */
    struct buf marks;  /* a uint32_t for each value, or none */
    bool repeat;
    const struct kind *kind;
};

struct section {
    size_t start, count;
};

struct player {
    const struct sequence *sequence;
    struct section section;
    size_t observation_size;
    uint32_t mark;
};

static size_t section_count(const struct sequence *sequence)
{
    return sequence->ends.size / sizeof(size_t);
}

static struct section section_at(const struct sequence *sequence, size_t index)
{
    const size_t *ends = (const size_t *)(void *)sequence->ends.data;
    if (index >= section_count(sequence))
        return (struct section){0};
    size_t start = index ? ends[index - 1] : 0;
    return (struct section){start, ends[index] - start};
}

static void end_section(struct sequence *sequence)
{
    size_t end = sequence->values.size / sizeof(double);
    buf_append(&sequence->ends, &end, sizeof end);
}

static bool read_name(const struct kind *kind, const char *word, double *value, struct err *err)
{
    if ((*value = kind_choice_named(kind->name, "", word)) >= 0)
        return true;
    struct strv names = {0};
    for (const char *name; kind->choice_name && (name = kind->choice_name("", names.count));)
        strv_add(&names, name);
    err_set(err, "\"%.40s\" is not a number, \"default\" or a choice of %s%s", word, kind->name,
            names.count ? text_hint(word, (const char *const *)names.items).text : "");
    strv_free(&names);
    return false;
}

static bool add_word(struct sequence *sequence, const char *word, struct err *err)
{
    double value = NAN;
    uint64_t mark;
    bool truth;
    if (*word == '@' && text_to_count(word + 1, &mark)) {
        buf_append(&sequence->marks, &(uint32_t){(uint32_t)mark}, sizeof(uint32_t));
        return true;
    }
    if (!strcmp(word, "---")) {
        end_section(sequence);
        return true;
    }
    if (text_to_bool(word, &truth))
        value = truth;
    else if (strcmp(word, "default") != 0 && !text_to_number(word, &value) &&
             !read_name(sequence->kind, word, &value, err))
        return false;
    buf_append(&sequence->values, &value, sizeof value);
    return true;
}

static bool has_gap(const char *line)
{
    for (const char *at = line; *at; at += *at != '\0') {
        at += strspn(at, " \t");
        if (*at == ',' || *at == ';')
            return at[strspn(at, " \t,;")] != '\0';
        at += strcspn(at, ",;");
    }
    return false;
}

static bool add_line(struct sequence *sequence, char *line, struct err *err)
{
    static const char separators[] = " \t\r\f,;[]\"";
    char *rest = NULL;
    char *comment = line + strcspn(line, "#");
    /* Either would shift all the advice after it. */
    if (fnmatch("#@(N/A|+([A-Z/0])[?!])*", comment, FNM_EXTMATCH) == 0)
        return FAIL(err, "\"%.10s\" is a spreadsheet's error, and not advice", comment);
    *comment = '\0';
    if (has_gap(line))
        return FAIL(err, "a value is missing before a separator (write \"default\")");
    for (const char *word; (word = strtok_r(line, separators, &rest)); line = NULL)
        if (!add_word(sequence, word, err))
            return false;
    return true;
}

static bool add_file(struct sequence *sequence, const char *path, struct err *err)
{
    struct buf text = {0};
    bool ok = file_read(path, LARGEST_FILE, &text, err);
    if (ok && strlen(text.data) != text.size)
        ok = FAIL(err, "%s is not text (save it as UTF-8)", path);
    char *rest = ok ? text.data + (text_starts(text.data, "\xef\xbb\xbf") ? 3 : 0) : NULL;
    size_t number = 1;
    for (char *line; ok && (line = text_next_line(&rest)); number++)
        ok = add_line(sequence, line, err) || FAIL_WITHIN(err, "%s:%zu", path, number);
    buf_free(&text);
    return ok;
}

static bool add_option(struct sequence *sequence, const struct ccgym_option *option,
                       struct err *err)
{
    if (!strcmp(option->key, "file"))
        return add_file(sequence, option->value, err);
    if (!strcmp(option->key, "repeat"))
        return text_to_bool(option->value, &sequence->repeat) ||
               FAIL(err, "\"repeat\" must be true or false");
    char *line = mem_string(option->value);
    bool ok = add_line(sequence, line, err);
    free(line);
    return ok;
}

static void destroy(void *instance)
{
    struct sequence *sequence = instance;
    buf_free(&sequence->values);
    buf_free(&sequence->ends);
    buf_free(&sequence->marks);
    free(sequence);
}

static enum ccgym_status create(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    (void)host;
    if (!ccgym_option(settings, "advice") == !ccgym_option(settings, "file"))
        return ccgym_fail(error, "give it either \"advice\" or a \"file\", as in sequence:FILE");
    struct sequence *sequence = mem_alloc(sizeof *sequence);
    sequence->kind = kind_named(settings->kind);
    for (size_t i = 0; i < settings->option_count; i++) {
        struct err err;
        if (!add_option(sequence, &settings->options[i], &err)) {
            destroy(sequence);
            snprintf(error->option, sizeof error->option, "%s", settings->options[i].key);
            return ccgym_fail(error, "%s", err.text);
        }
    }
    if (!sequence->values.size && !sequence->ends.size) {
        destroy(sequence);
        return ccgym_fail(error, "it has no advice");
    }
    if (sequence->marks.size &&
        sequence->marks.size / sizeof(uint32_t) != sequence->values.size / sizeof(double)) {
        destroy(sequence);
        return ccgym_fail(error, "only some of its values have a mark");
    }
    end_section(sequence);
    *instance = sequence;
    return CCGYM_OK;
}

static enum ccgym_status begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    (void)error;
    const struct sequence *sequence = instance;
    struct player player = {sequence,
                            section_at(sequence, section_count(sequence) == 1 ? 0 : episode->index),
                            episode->observation_size};
    *state = mem_copy(&player, sizeof player);
    return CCGYM_OK;
}

static bool has_mark(const struct player *player, struct section section, uint64_t index)
{
    const uint32_t *marks = (const uint32_t *)(void *)player->sequence->marks.data;
    return index < section.count && marks[section.start + index] == player->mark;
}

static void follow_marks(struct player *player, const struct ccgym_decision *decision)
{
    player->mark = record_mark(player->mark, decision->context, decision->observation,
                               player->observation_size);
    for (size_t i = 0;
         i < section_count(player->sequence) && !has_mark(player, player->section, decision->index);
         i++)
        if (has_mark(player, section_at(player->sequence, i), decision->index))
            player->section = section_at(player->sequence, i);
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)error;
    struct player *player = state;
    const struct sequence *sequence = player->sequence;
    if (sequence->marks.size)
        follow_marks(player, decision);
    struct section section = player->section;
    if (section.count && (sequence->repeat || decision->index < section.count)) {
        const double *values = (const double *)(void *)sequence->values.data;
        double value = values[section.start + decision->index % section.count];
        if (!isnan(value))
            *advice = value;
    }
    return CCGYM_OK;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    (void)outcome;
    free(state);
}

const struct ccgym_policy policy_sequence = {
    POLICY_HEAD,      .options = (const char *const[]){"advice", "file", "repeat", NULL},
    .create = create, .destroy = destroy,
    .begin = begin,   .decide = decide,
    .end = end};
