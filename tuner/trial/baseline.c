#include "tuner/trial/baseline.h"

#include "base/file.h"
#include "base/hash.h"
#include "driver/system/cache.h"
#include "driver/system/parallel.h"
#include "driver/system/process.h"
#include "driver/system/say.h"

#include <stdatomic.h>

#define TOPIC "sizes-2"

struct survey {
    const struct corpus *corpus;
    struct plain *modules;
    struct object *objects;
    struct err *failure; /* the machine's first */
    atomic_bool has_failed;
};

static void compile_plain(void *owner, size_t module)
{
    struct survey *survey = owner;
    struct object *object = &survey->objects[module];
    struct buf bytes = {0};
    struct err err;
    if (survey->has_failed)
        return;
    survey->modules[module].stamp = corpus_stamp(survey->corpus, module);
    bool ok = corpus_compile(survey->corpus, module, &bytes, &err) &&
              object_measure(object, &bytes, &err);
    survey->modules[module].total = ok ? object_total(object) : -1;
    const char *name = survey->corpus->modules.items[module];
    if (!ok && !process_blames_machine(err.text))
        say("%s has no baseline: %s", name, err.text);
    else if (!ok && !atomic_exchange(&survey->has_failed, true))
        err_set(survey->failure, "cannot measure the baseline of %s: %s", name, err.text);
    buf_free(&bytes);
}

static bool compile_all(const struct corpus *corpus, struct buf *bytes, struct err *err)
{
    size_t count = corpus->modules.count;
    struct survey survey = {corpus, mem_alloc(count * sizeof *survey.modules),
                            mem_alloc(count * sizeof *survey.objects), err};
    parallel_each(count, parallel_cores(), compile_plain, &survey);
    struct linkage linkage = linkage_of(survey.objects, count);
    for (size_t i = 0; i < count; i++) {
        survey.modules[i].share = weight_total(linkage_share(&linkage, i, &survey.objects[i]));
        object_free(&survey.objects[i]);
    }
    buf_clear(bytes);
    buf_append(bytes, survey.modules, count * sizeof *survey.modules);
    buf_append(bytes, linkage.copies, linkage.count * sizeof *linkage.copies);
    linkage_free(&linkage);
    free(survey.modules);
    free(survey.objects);
    return !survey.has_failed;
}

static bool adopt(struct baseline *baseline, const struct corpus *corpus, ptrdiff_t module)
{
    size_t count = corpus->modules.count, head = count * sizeof(struct plain);
    if (baseline->bytes.size < head)
        return false;
    baseline->modules = (struct plain *)(void *)baseline->bytes.data;
    baseline->linkage = (struct linkage){(struct copy *)(void *)(baseline->modules + count),
                                         (baseline->bytes.size - head) / sizeof(struct copy)};
    for (size_t i = 0; i < count; i++)
        if ((module < 0 || i == (size_t)module) &&
            baseline->modules[i].stamp != corpus_stamp(corpus, i))
            return false;
    return true;
}

static bool any_compiles(const struct baseline *baseline, size_t count)
{
    while (count && baseline->modules[count - 1].total < 0)
        count--;
    return count;
}

bool baseline_load(struct baseline *baseline, const struct corpus *corpus, ptrdiff_t module,
                   struct err *err)
{
    char *dir = realpath(corpus->dir, NULL);
    uint64_t key = hash_bytes(file_stamp(corpus->compiler.path), dir, dir ? strlen(dir) : 0);
    free(dir);
    *baseline = (struct baseline){0};
    if (cache_get(TOPIC, key, &baseline->bytes) && adopt(baseline, corpus, module))
        return true;
    if (!compile_all(corpus, &baseline->bytes, err)) {
        baseline_free(baseline);
        return false;
    }
    adopt(baseline, corpus, module);
    if (any_compiles(baseline, corpus->modules.count))
        cache_put(TOPIC, key, baseline->bytes.data, baseline->bytes.size);
    return true;
}

void baseline_free(struct baseline *baseline)
{
    buf_free(&baseline->bytes);
    *baseline = (struct baseline){0};
}
