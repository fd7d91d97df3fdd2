#include "advice/file.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

struct advice_target *advice_add_target(struct advice_file *file, struct advice_target target)
{
    file->targets = mem_grow(file->targets, file->target_count, sizeof target);
    file->targets[file->target_count] = target;
    return &file->targets[file->target_count++];
}

struct advice_unit *advice_add_unit(struct advice_file *file, struct advice_unit unit)
{
    file->units = mem_grow(file->units, file->unit_count, sizeof unit);
    file->units[file->unit_count] = unit;
    return &file->units[file->unit_count++];
}

const char *advice_setting(const struct advice_target *target, const char *name)
{
    for (size_t i = 0; target && i + 1 < target->settings.count; i += 2)
        if (!strcmp(target->settings.items[i], name))
            return target->settings.items[i + 1];
    return NULL;
}

int64_t advice_number(const struct advice_target *target, const char *name)
{
    const char *text = advice_setting(target, name);
    uint64_t number = 0;
    return text && text_to_count(text, &number) && number <= INT64_MAX ? (int64_t)number : 0;
}

void advice_set(struct advice_target *target, const char *name, const char *value)
{
    for (size_t i = 0; value && i + 1 < target->settings.count; i += 2) {
        if (!strcmp(target->settings.items[i], name)) {
            mem_replace(&target->settings.items[i + 1], value);
            return;
        }
    }
    if (value)
        STRV_ADD(&target->settings, name, value);
}

void advice_set_number(struct advice_target *target, const char *name, int64_t value)
{
    char *text = mem_format("%" PRId64, value);
    advice_set(target, name, text);
    free(text);
}

struct advice_file advice_copy(const struct advice_file *file)
{
    struct advice_file copy;
    struct buf text = {0};
    advice_write(&text, file);
    advice_parse(&copy, text.data, text.size, &(struct err){""});
    copy.dir = mem_string(file->dir);
    buf_free(&text);
    return copy;
}

bool advice_is_built(const struct advice_file *file, const struct advice_unit *unit)
{
    return advice_setting(&file->targets[unit->target], "size");
}

const char *advice_place(const struct advice_file *file, const char *path)
{
    const char *dir = file->dir ? file->dir : "", *rest = path;
    for (size_t i = 0; path[i] && (path[i] == dir[i] || (!dir[i] && path[i] == '/')); i++) {
        if (path[i] == '/')
            rest = path + i + 1;
        if (!dir[i])
            break;
    }
    return rest;
}

bool advice_is_neighbour(const struct advice_file *file, const struct advice_unit *unit,
                         const char *path)
{
    const char *place = advice_place(file, path);
    return file->format > 1 && file->dir && (size_t)(place - path) == strlen(file->dir) + 1 &&
           strcmp(place, unit->path) != 0;
}

double advice_agreement(const char *stored, const char *path)
{
    size_t i = strlen(stored), j = strlen(path);
    double count = 0;
    for (; i && j && stored[i - 1] == path[j - 1]; i--, j--)
        count += stored[i - 1] == '/';
    return count + (*stored && !i && (!j || path[j - 1] == '/') ? 1.5 : 0);
}

static double difference(uint64_t one, uint64_t other)
{
    return fabs((double)one - (double)other) / (double)((one > other ? one : other) + 8);
}

const struct advice_unit *advice_find(const struct advice_file *file, const char *path,
                                      const char *output, const struct advice_mark *mark)
{
    enum { CLUES = 5 };
    const struct advice_unit *likest = NULL;
    const char *name = text_basename(path), *place = advice_place(file, path);
    double best[CLUES];
    for (size_t i = 0; i < file->unit_count; i++) {
        const struct advice_unit *unit = &file->units[i];
        if (!unit->path || strcmp(text_basename(unit->path), name) != 0)
            continue;
        bool compares = mark && unit->mark.first;
        bool is_same = compares && unit->mark.first == mark->first;
        double distance = !compares || is_same ? 0
                                               : difference(unit->mark.functions, mark->functions) +
                                                     difference(unit->mark.calls, mark->calls);
        /* Each clue outweighs all that come after it. */
        const double clues[CLUES] = {
            is_same, !strcmp(unit->path, place), advice_agreement(unit->path, path),
            unit->output ? advice_agreement(unit->output, output) : 0, -distance};
        size_t at = 0;
        while (likest && at < CLUES - 1 && clues[at] == best[at])
            at++;
        /* One of half or twice the size is another file. */
        if (distance < 1 && (!likest || clues[at] > best[at])) {
            likest = unit;
            memcpy(best, clues, sizeof best);
        }
    }
    return likest;
}

bool advice_is_guarded(const struct advice_target *target)
{
    const char *guards = advice_setting(target, "guards");
    return guards && !strcmp(guards, "target");
}

void advice_target_free(struct advice_target *target)
{
    free(target->name);
    free(target->compiler);
    strv_free(&target->settings);
}

void advice_free(struct advice_file *file)
{
    for (size_t i = 0; i < file->target_count; i++)
        advice_target_free(&file->targets[i]);
    for (size_t i = 0; i < file->unit_count; i++) {
        for (size_t k = 0; k < file->units[i].plain_count; k++) {
            free((char *)file->units[i].plain_rules[k].subject);
            free((char *)file->units[i].plain_rules[k].function);
        }
        free(file->units[i].plain_rules);
        free(file->units[i].path);
        free(file->units[i].output);
        map_free(&file->units[i].rules);
        buf_free(&file->units[i].lines);
    }
    free(file->targets);
    free(file->units);
    free(file->dir);
    strv_free(&file->levers);
    *file = (struct advice_file){0};
}
