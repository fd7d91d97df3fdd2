/* script: a Lua 5.4 file that defines decide(features, state, info). See docs/policies.md.
 *
 * Each episode runs the file in a state of its own, so that nothing depends on which other jobs
 * there were. */
#include "run.h"
#include "runner.h"

#include <errno.h>
#include <math.h>

enum { LARGEST_SCRIPT = 16 << 20 };

static enum ccgym_status read_script(struct script *script, const char *path,
                                     struct ccgym_error *error)
{
    FILE *file = fopen(path, "re");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    errno = size > LARGEST_SCRIPT ? EFBIG : errno;
    bool ok = size >= 0 && size <= LARGEST_SCRIPT && fseek(file, 0, SEEK_SET) == 0 &&
              (script->text = calloc((size_t)size + 1, 1)) &&
              fread(script->text, 1, (size_t)size, file) == (size_t)size;
    int number = errno;
    if (file)
        fclose(file);
    script->size = (size_t)size;
    const char *slash = strrchr(path, '/');
    if (ok && asprintf(&script->name, "@%s", slash ? slash + 1 : path) >= 0)
        return CCGYM_OK;
    script->name = NULL;
    return ccgym_fail(error, "cannot read %s: %s", path, strerror(number));
}

/* A whole number, with perhaps K, M or G for powers of 1024. */
static bool read_budget(const struct ccgym_settings *settings, const char *key, uint64_t *value)
{
    static const char units[] = "KMG";
    const char *text = ccgym_option(settings, key);
    if (!text)
        return true;
    char *end;
    double number = strtod(text, &end);
    const char *unit = *end ? strchr(units, *end) : NULL;
    if (unit)
        number = ldexp(number, 10 * (int)(unit - units + 1));
    if (!(number >= 1 && number < 0x1p60) || end[unit != NULL])
        return false;
    *value = (uint64_t)number;
    return true;
}

static void destroy(void *instance)
{
    struct script *script = instance;
    runners_close(script);
    pthread_mutex_destroy(&script->lock);
    strv_free(&script->unknown);
    for (size_t i = 0; i < script->option_count; i++) {
        free((void *)script->options[i].key);
        free((void *)script->options[i].value);
    }
    free(script->options);
    free(script->name);
    free(script->text);
    free(script);
}

static enum ccgym_status set_up(struct script *script, const struct ccgym_settings *settings,
                                struct ccgym_error *error)
{
    const char *path = ccgym_option(settings, "file");
    if (!path)
        return ccgym_fail(error, "it needs a Lua file, as in script:FILE");
    if (!read_budget(settings, "instructions", &script->budget.instructions))
        return ccgym_bad_option(error, "instructions", "must be a number from 1 up");
    if (!read_budget(settings, "memory", &script->budget.memory))
        return ccgym_bad_option(error, "memory", "must be a size such as 16M");
    if (!(script->options = calloc(settings->option_count, sizeof *script->options)))
        return ccgym_fail(error, "out of memory");
    for (size_t i = 0; i < settings->option_count; i++) {
        struct ccgym_option *option = &script->options[script->option_count++];
        *option = (struct ccgym_option){strdup(settings->options[i].key),
                                        strdup(settings->options[i].value)};
        if (!option->key || !option->value)
            return ccgym_fail(error, "out of memory");
    }
    snprintf(error->option, sizeof error->option, "file");
    struct run trial = {.script = script};
    bool ok = read_script(script, path, error) == CCGYM_OK &&
              run_open(&trial, &script->is_closing, error);
    run_close(&trial);
    return ok ? CCGYM_OK : CCGYM_FAILED;
}

static enum ccgym_status create(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    struct script *script = *instance = malloc(sizeof *script);
    if (!script)
        return ccgym_fail(error, "out of memory");
    *script = (struct script){.host = host, .budget = {1000000, 16 << 20}, .seed = settings->seed};
    list_init(&script->ended);
    pthread_mutex_init(&script->lock, NULL);
    enum ccgym_status status = set_up(script, settings, error);
    if (status != CCGYM_OK)
        destroy(script);
    return status;
}

const struct ccgym_policy ccgym_policy = {
    CCGYM_ABI_VERSION, sizeof ccgym_policy, NULL,          create,
    destroy,           runner_begin,        runner_decide, runner_end};
