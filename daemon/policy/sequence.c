/* sequence: a fixed list of advice, played from its start in every episode.
 *
 * "---" splits the list into sections, and a job's Nth episode then plays the Nth section. */
#include "base/file.h"
#include "base/text.h"
#include "daemon/policy/builtin.h"

#include <fnmatch.h>
#include <math.h>

enum { LARGEST_FILE = 256 << 20 };

struct sequence {
    struct buf values; /* doubles, with NaN for "default" */
    struct buf ends;   /* a size_t for each section */
    bool repeat;
};

struct player {
    const double *values;
    size_t count;
    bool repeat;
};

static void end_section(struct sequence *sequence)
{
    size_t end = sequence->values.size / sizeof(double);
    buf_append(&sequence->ends, &end, sizeof end);
}

static bool add_word(struct sequence *sequence, const char *word, struct err *err)
{
    double value = NAN;
    bool truth;
    if (!strcmp(word, "---")) {
        end_section(sequence);
        return true;
    }
    if (text_to_bool(word, &truth))
        value = truth;
    else if (strcmp(word, "default") != 0 && !text_to_number(word, &value))
        return FAIL(err, "\"%.40s\" is not a number or \"default\"", word);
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
    end_section(sequence);
    *instance = sequence;
    return CCGYM_OK;
}

static enum ccgym_status begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    (void)error;
    const struct sequence *sequence = instance;
    const size_t *ends = (const size_t *)(void *)sequence->ends.data;
    size_t sections = sequence->ends.size / sizeof *ends;
    size_t section = sections == 1 ? 0 : episode->index;
    struct player *player = mem_alloc(sizeof *player);
    if (section < sections && sequence->values.size) {
        size_t start = section ? ends[section - 1] : 0;
        *player = (struct player){(const double *)(void *)sequence->values.data + start,
                                  ends[section] - start, sequence->repeat};
    }
    *state = player;
    return CCGYM_OK;
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)error;
    const struct player *player = state;
    if (player->count && (player->repeat || decision->index < player->count)) {
        double value = player->values[decision->index % player->count];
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
