#include "tuner/session/filing.h"

#include "base/file.h"
#include "base/hash.h"
#include "driver/system/archive.h"
#include "tuner/session/built.h"
#include "tuner/session/result.h"

char *filing_name(const struct advice_file *file, const char *path)
{
    char *tidy = file_tidy(NULL, path), *name = mem_string(advice_place(file, tidy));
    free(tidy);
    return name;
}

struct advice_target *filing_find(const struct advice_file *file, const char *name)
{
    for (size_t i = file->target_count; i-- > 0;)
        if (!strcmp(file->targets[i].name, name))
            return &file->targets[i];
    return NULL;
}

static struct advice_unit *unit_at(const struct advice_file *file, const char *path,
                                   const char *output)
{
    path = advice_place(file, path);
    output = output ? advice_place(file, output) : "";
    for (struct advice_unit *unit = file->units; unit < file->units + file->unit_count; unit++)
        if (unit->path && !strcmp(unit->path, path) &&
            !strcmp(unit->output ? unit->output : "", output))
            return unit;
    return NULL;
}

size_t filing_fix_shared(const struct advice_file *file, const char *name,
                         struct build_workload *work)
{
    size_t count = 0;
    for (uint32_t i = 0; i < work->unit_count; i++) {
        const struct advice_unit *unit =
            unit_at(file, work->units[i].piece->path, work->units[i].piece->output);
        if (unit && advice_is_built(file, unit) &&
            strcmp(file->targets[unit->target].name, name) != 0) {
            build_workload_fix(work, i, &unit->rules);
            count++;
        }
    }
    return count;
}

/* Whether the target still has the unit's code, as far as a name can tell. An archive's members
 * have their names in it. */
static bool is_linked(const struct advice_unit *unit, const struct build_workload *work)
{
    const struct note *link = work->target->link;
    const char *name = text_basename(unit->output ? unit->output : unit->path);
    bool is_there = false;
    for (size_t i = 0; link && i < link->words.count; i++)
        is_there |= !strcmp(text_basename(link->words.items[i]), name);
    for (const struct input *input = work->pieces->inputs.items;
         input < work->pieces->inputs.items + work->pieces->inputs.count; input++) {
        char *member = mem_format("%s/", name);
        is_there |= archive_is(&input->bytes) &&
                    memmem(input->bytes.data, input->bytes.size, member, strlen(member));
        free(member);
    }
    return is_there;
}

const struct advice_unit *filing_untried(const struct advice_file *file, const char *name,
                                         const struct build_workload *work,
                                         struct snapshot *const *plains)
{
    const struct workload *workload = &work->workload;
    struct map tried = {0};
    const struct advice_unit *found = NULL;
    for (size_t i = 0; i < workload->module_count; i++)
        for (uint32_t u = 0; plains[i] && u < workload->modules[i].unit_count; u++) {
            char *path = text_escaped(workload->modules[i].units[u].path);
            map_at(&tried, hash_text(0, advice_place(file, path)));
            free(path);
        }
    for (uint32_t i = 0; i < work->pieces->count; i++)
        if (work->pieces->all[i].is_spare)
            map_at(&tried, hash_text(0, advice_place(file, work->pieces->all[i].path)));
    for (const struct advice_unit *unit = file->units; unit < file->units + file->unit_count;
         unit++)
        if (!found && unit->path && unit->rules.count &&
            !strcmp(file->targets[unit->target].name, name) &&
            !map_find(&tried, hash_text(0, unit->path)) &&
            built_find_place(file, unit->path, (struct timespec){0}).text[0] &&
            is_linked(unit, work))
            found = unit;
    map_free(&tried);
    return found;
}

static void make_room(struct advice_file *file, const char *path, const char *output)
{
    struct advice_unit *unit = unit_at(file, path, output);
    if (unit && !advice_is_built(file, unit))
        mem_replace(&unit->path, NULL);
}

/* It goes with the unit that it cannot be told from, or else before any target. */
static void add_if_new(struct advice_file *file, const char *path, const char *output,
                       const struct advice_unit *twin)
{
    if (unit_at(file, path, output))
        return;
    struct advice_unit unit = {twin ? twin->target : 0, mem_string(advice_place(file, path)),
                               output ? mem_string(advice_place(file, output)) : NULL};
    if (twin) {
        unit.mark = twin->mark;
        unit.decisions = twin->decisions;
        buf_puts(&unit.lines, buf_text(&twin->lines));
    }
    advice_add_unit(file, unit);
}

static void list_others(struct advice_file *file, const struct pieces *pieces,
                        const struct journal *journal)
{
    bool has_lto = false;
    for (const struct piece *piece = pieces->all; piece < pieces->all + pieces->count; piece++) {
        const struct piece *twin =
            piece->stands_for == NO_PIECE ? NULL : &pieces->all[piece->stands_for];
        has_lto |= piece->is_for_lto;
        if (piece->can_tune && !note_is_probe(piece->note))
            add_if_new(file, piece->path, piece->output,
                       twin ? unit_at(file, twin->path, twin->output) : NULL);
    }
    for (const struct note *note = journal->notes; note < journal->notes + journal->count; note++) {
        char *path =
            (has_lto || (note->is_gcc && note->jobs.count)) && note->is_link && !note_is_probe(note)
                ? file_tidy(NULL, note->output)
                : NULL;
        if (path)
            add_if_new(file, path, NULL, NULL);
        free(path);
    }
}

/* A target that is tuned again stays where it was, to keep the diff small. */
static void move_last_target(struct advice_file *file, size_t place)
{
    size_t last = file->target_count - 1;
    if (place == last)
        return;
    advice_target_free(&file->targets[place]);
    file->targets[place] = file->targets[--file->target_count];
    for (struct advice_unit *unit = file->units; unit < file->units + file->unit_count; unit++)
        unit->target = unit->target == last ? place : unit->target;
}

void filing_store(struct advice_file *file, const struct build_workload *work,
                  const struct journal *journal, struct snapshot *const *snapshots,
                  struct advice_target target)
{
    const struct pieces *pieces = work->pieces;
    for (struct advice_unit *unit = file->units; unit < file->units + file->unit_count; unit++)
        if (!strcmp(file->targets[unit->target].name, target.name))
            mem_replace(&unit->path, NULL);
    for (const struct piece *piece = pieces->all; piece < pieces->all + pieces->count; piece++)
        if (piece->stands_for != NO_PIECE)
            make_room(file, piece->path, piece->output);
    if (work->workload.mode == WORKLOAD_WHOLE)
        make_room(file, work->workload.modules[0].units[work->unit_count].path, NULL);
    struct advice_target *old = filing_find(file, target.name);
    size_t place = old ? (size_t)(old - file->targets) : file->target_count;
    result_store(file, &work->workload, snapshots, target);
    move_last_target(file, place);
    list_others(file, pieces, journal);
}

void filing_rename(struct advice_file *file, const char *linked, const char *name)
{
    char *place = filing_name(file, linked);
    for (size_t i = 0; i < file->target_count && !filing_find(file, name); i++) {
        const char *filed = advice_setting(&file->targets[i], "linked");
        if (filed && !strcmp(filed, place))
            mem_replace(&file->targets[i].name, name);
    }
    free(place);
}
