#include "daemon/kind/kind.h"

#include <pthread.h>

const struct kind *const kinds[KIND_COUNT] = {&kind_inline, &kind_evict, &kind_priority,
                                              &kind_halide};

static const char *names[KIND_COUNT + 1];

static void collect_names(void)
{
    for (size_t i = 0; i < KIND_COUNT; i++)
        names[i] = kinds[i]->name;
}

const char *const *kind_names(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, collect_names);
    return names;
}

const struct kind *kind_of(const struct log_header *header, struct err *err)
{
    const struct ccgym_tensor *advice = &header->advice;
    if (!advice->name) {
        err_set(err, "the header asks for no advice");
        return NULL;
    }
    for (size_t i = 0; i < KIND_COUNT; i++) {
        if (strcmp(advice->name, kinds[i]->advice_name) != 0)
            continue;
        if (advice->type == kinds[i]->advice_type && advice->count == 1)
            return kinds[i];
        err_set(err, "\"%s\" should be one %s", advice->name,
                tensor_type_name(kinds[i]->advice_type));
        return NULL;
    }
    err_set(err, "no kind gives the advice \"%s\"", advice->name);
    return NULL;
}

bool kind_allows(const struct binding *binding, const uint8_t *legal, double advice)
{
    if (!(advice >= binding->low && advice <= binding->high)) /* and so not NaN */
        return false;
    return !binding->choices || (advice == (double)(size_t)advice && legal[(size_t)advice]);
}

struct ccgym_tensor kind_feature(const struct log_header *header, const char *name)
{
    const struct ccgym_tensor *found = log_header_find(header, name);
    if (!found)
        return (struct ccgym_tensor){0};
    return (struct ccgym_tensor){
        .type = found->type, .count = found->count, .offset = found->offset};
}
