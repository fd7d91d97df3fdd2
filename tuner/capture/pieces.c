#include "tuner/capture/pieces.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "driver/system/archive.h"
#include "tuner/capture/regions.h"

#include <string.h>

struct finder {
    struct pieces *pieces;
    const struct journal *journal;
    const struct note *link;
    struct inputs *inputs;
    struct map kept; /* the names of the target's functions, or none if they are not known */
    struct input *input;
    const char *obstacle; /* why the last piece that was passed over cannot be tuned */
};

/* The build may have deleted or replaced a source that it generated. */
static void use_copy(struct frontend *frontend, const char *copy)
{
    if (strchr(frontend->source, ';'))
        return;
    strv_add(&frontend->options, "-remap-file");
    strv_adopt(&frontend->options, mem_format("%s;%s", frontend->source, copy));
}

static void add_compiles(struct finder *finder, const struct note *note)
{
    struct pieces *pieces = finder->pieces;
    size_t job = 0;
    finder->obstacle = note->obstacle ? note->obstacle : finder->obstacle;
    for (char *const *at = note->jobs.items; at && *at && !(note->is_gcc && note->is_link); job++) {
        struct piece piece = {
            note,
            .hash = job < note->objects.count && !note->is_link ? note->objects.items[job] : "",
            .stands_for = NO_PIECE};
        struct frontend native;
        frontend_parse(&native, at);
        at = frontend_parse(&piece.frontend, at);
        const char *copy = job < note->sources.count ? note->sources.items[job] : "";
        bool is_gone = !file_stamp(note->directory);
        if (is_gone && !note->is_gcc)
            copy = job < note->wholes.count ? note->wholes.items[job] : "";
        if (note->is_gcc)
            piece.frozen = copy;
        else if (*copy)
            use_copy(&piece.frontend, copy);
        piece.is_for_lto = frontend_drop_lto(&native);
        const char *obstacle = frontend_obstacle(&native);
        if (!obstacle && note->is_gcc && !*copy)
            obstacle = "gcc could not preprocess it";
        if (!obstacle && is_gone && !*copy)
            obstacle = "the build has removed the folder that it was compiled in";
        piece.obstacle = obstacle;
        finder->obstacle = obstacle ? obstacle : finder->obstacle;
        piece.can_tune = !obstacle;
        piece.path = file_tidy(note->directory, native.source ? native.source : "");
        piece.output = note->output ? file_tidy(NULL, note->output) : NULL;
        MEM_PUSH(pieces->all, pieces->count) = piece;
        frontend_free(&native);
    }
}

static void use(struct finder *finder, uint32_t number)
{
    struct pieces *pieces = finder->pieces;
    struct input *input = finder->input;
    MEM_PUSH(input->pieces, input->piece_count) = number;
    if (number >= pieces->count || pieces->all[number].stands_for == number)
        return;
    pieces->all[number].stands_for = number;
    MEM_PUSH(pieces->used, pieces->used_count) = number;
}

static void leave_out(struct finder *finder, const char *path, const char *why)
{
    if (!strv_contains(&finder->pieces->left_out, path))
        STRV_ADD(&finder->pieces->left_out, path, why);
}

static bool add_inputs(struct finder *finder, struct err *err);

static bool takes_lto(const struct pieces *pieces, const struct note *link)
{
    for (size_t i = 1; i < link->inputs.count; i += 2)
        for (const struct piece *piece = pieces->all; piece < pieces->all + pieces->count; piece++)
            if (piece->is_for_lto && !strcmp(piece->hash, text_basename(link->inputs.items[i])))
                return true;
    return false;
}

/* The journal names its copy of a link's output by the hash of that. */
static uint32_t find_merge(struct finder *finder, const char *hash)
{
    struct pieces *pieces = finder->pieces;
    const struct note *note = finder->journal->notes,
                      *end = finder->link ? finder->link : note + finder->journal->count;
    while (note < end &&
           !(note->linked && note_is_merge(note) && !strcmp(text_basename(note->linked), hash)))
        note++;
    if (note == end)
        return NO_PIECE;
    if (note->jobs.count || takes_lto(pieces, note)) {
        leave_out(finder, note->output, "the link that merges its objects also generates code");
        return NO_PIECE;
    }
    struct merge merge = {note};
    add_inputs(&(struct finder){pieces, finder->journal, note, &merge.inputs}, &(struct err){""});
    MEM_PUSH(pieces->merges, pieces->merge_count) = merge;
    return pieces->count + pieces->merge_count - 1;
}

static void add_name(void *names, const struct target_function *function)
{
    map_at(names, hash_text(0, function->name));
}

/* An SDK's library may have many times the code that a program takes from it. */
static bool is_spare(const struct finder *finder, const struct buf *member)
{
    struct map names = {0};
    if (finder->kept.count && archive_is(&finder->input->bytes))
        target_each_function(member, add_name, &names);
    bool is_spare = names.count;
    for (size_t i = 0; i < names.capacity; i++)
        is_spare &= !names.slots[i].key || !map_find(&finder->kept, names.slots[i].key);
    map_free(&names);
    return is_spare;
}

/* Several compiles may have written the same bytes. Unless one of them wrote this very file, they
 * all stand for it. */
static bool match_object(void *owner, const struct buf *object, struct err *err)
{
    (void)err;
    struct finder *finder = owner;
    struct piece *all = finder->pieces->all;
    const struct journal_hash hash = journal_hash(object);
    char *path = file_tidy(finder->link ? finder->link->directory : NULL, finder->input->word);
    uint32_t found = NO_PIECE;
    bool is_certain = false;
    for (uint32_t i = finder->pieces->count; !is_certain && i-- > 0;) {
        if (!all[i].can_tune || strcmp(all[i].hash, hash.text) != 0)
            continue;
        char *written = file_tidy(all[i].note->directory, all[i].frontend.output);
        is_certain = !strcmp(written, path);
        found = is_certain || found == NO_PIECE ? i : found;
        free(written);
    }
    if (found != NO_PIECE && !all[found].is_for_lto && is_spare(finder, object)) {
        all[found].is_spare = true;
        found = NO_PIECE;
    }
    for (uint32_t i = 0; found == NO_PIECE && i < finder->pieces->count; i++)
        if (all[i].obstacle && !strcmp(all[i].hash, hash.text))
            leave_out(finder, all[i].path, all[i].obstacle);
    for (uint32_t i = 0; found != NO_PIECE && !is_certain && i < finder->pieces->count; i++)
        if (i != found && all[i].stands_for == NO_PIECE && !strcmp(all[i].hash, hash.text))
            all[i].stands_for = found;
    use(finder, found == NO_PIECE ? find_merge(finder, hash.text) : found);
    free(path);
    return true;
}

/* NULL if the link has taken it before. */
static struct input *add_input(struct finder *finder, const char *word)
{
    struct inputs *inputs = finder->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        if (!strcmp(inputs->items[i].word, word))
            return NULL;
    MEM_PUSH(inputs->items, inputs->count) = (struct input){mem_string(word)};
    return finder->input = &inputs->items[inputs->count - 1];
}

static bool add_file(struct finder *finder, const char *word, const char *copy, struct err *err)
{
    struct input *input = add_input(finder, word);
    struct buf bytes = {0};
    bool ok = !input || file_read(copy, SIZE_MAX / 2, &bytes, err);
    if (ok && input && archive_is(&bytes)) {
        ok = archive_rewrite(&bytes, copy, NULL, NULL, &input->bytes, err) &&
             archive_each(&input->bytes, copy, match_object, finder, err);
    } else if (ok && input) {
        buf_append(&input->bytes, bytes.data, bytes.size);
        match_object(finder, &bytes, err);
    }
    buf_free(&bytes);
    return ok;
}

static bool add_inputs(struct finder *finder, struct err *err)
{
    const struct strv *pairs = &finder->link->inputs;
    bool ok = true;
    for (size_t i = 0; ok && i + 1 < pairs->count; i += 2)
        ok = add_file(finder, pairs->items[i], pairs->items[i + 1], err);
    return ok;
}

static void add_script(void *owner, const char *path, const struct buf *text)
{
    struct buf wide = {0};
    regions_widen(buf_text(text), &wide);
    struct input *input = wide.size > text->size ? add_input(owner, path) : NULL;
    if (input) {
        buf_append(&input->bytes, wide.data, wide.size);
        input->is_widened = true;
        use(owner, NO_PIECE);
    }
    buf_free(&wide);
}

bool pieces_find(struct pieces *pieces, const struct journal *journal, const struct target *target,
                 struct err *err)
{
    const struct note *link = target->link;
    struct finder finder = {pieces, journal, link, &pieces->inputs};
    *pieces = (struct pieces){.link_compiles = link && link->is_gcc && link->jobs.count};
    for (size_t i = 0; i < journal->count; i++)
        add_compiles(&finder, &journal->notes[i]);
    for (uint32_t i = 0; i < pieces->count; i++)
        if (pieces->all[i].note == link && pieces->all[i].can_tune &&
            add_input(&finder, pieces->all[i].frontend.source))
            use(&finder, i);
    for (const struct note *note = journal->notes; note < journal->notes + journal->count; note++)
        if (note->obstacle && note->output && !note_is_probe(note))
            leave_out(&finder, note->output, note->obstacle);
    for (const struct piece *piece = pieces->all; piece < pieces->all + pieces->count; piece++)
        if (piece->output && text_ends(piece->output, ".s") && !note_is_probe(piece->note))
            leave_out(&finder, piece->path, "it is compiled to assembly, and not to an object");
    if (link && link->has_failed)
        regions_each_script(link, add_script, &finder);
    struct buf linked = {0};
    if (link && link->linked && file_read(link->linked, SIZE_MAX / 2, &linked, err))
        target_each_function(&linked, add_name, &finder.kept);
    bool ok = link ? add_inputs(&finder, err) : add_file(&finder, target->path, target->path, err);
    buf_free(&linked);
    map_free(&finder.kept);
    return ok && (pieces->used_count || pieces->link_compiles ||
                  FAIL(err, "nothing in %s can be tuned: %s", text_basename(target->path),
                       finder.obstacle ? finder.obstacle
                                       : "the build compiled none of its objects through ccgym (it "
                                         "needs a clean build, as in make CC=\"ccgym clang\")"));
}

static void free_inputs(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++) {
        free(inputs->items[i].word);
        buf_free(&inputs->items[i].bytes);
        free(inputs->items[i].pieces);
    }
    free(inputs->items);
}

void pieces_free(struct pieces *pieces)
{
    for (struct piece *piece = pieces->all; piece < pieces->all + pieces->count; piece++) {
        frontend_free(&piece->frontend);
        free(piece->path);
        free(piece->output);
    }
    for (uint32_t i = 0; i < pieces->merge_count; i++)
        free_inputs(&pieces->merges[i].inputs);
    free_inputs(&pieces->inputs);
    free(pieces->merges);
    free(pieces->all);
    free(pieces->used);
    strv_free(&pieces->left_out);
    *pieces = (struct pieces){0};
}
