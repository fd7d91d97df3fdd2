#include "tuner/binary/walk.h"

#include "base/hash.h"
#include "tuner/binary/state.h"

enum { LONGEST_STUB = 6 };

struct place {
    uint64_t changed_in_loop; /* the registers that a loop from here writes */
    bool is_reached, is_target, is_in_loop;
};

struct walk {
    const struct image *image;
    struct decoder *decoder;
    struct routine *routine;
    struct instruction *instructions;
    struct place *places;
    size_t count;
    struct states {
        struct state *items;
        size_t count, capacity;
    } pending, doubtful; /* the second follow a call, which may not return */
    /* For code that no known path reaches: a table's cases, or an exception's landing pads. */
    struct state unreached;
    bool has_table, has_call;
};

static bool decode(const struct walk *walk, uint64_t address, struct instruction *instruction)
{
    const struct image_section *section = image_section_at(walk->image, address);
    const struct image_stretch *stretch = image_stretch_at(walk->image, address);
    uint64_t offset = section ? address - section->address : 0;
    return section && section->bytes &&
           decoder_read(walk->decoder,
                        stretch && stretch->sort == 't' && walk->image->set->short_mode,
                        section->bytes + offset, section->size - offset, address, instruction);
}

/* In an object, what an instruction refers to is in its relocation. */
static void relocate(const struct image *image, struct instruction *one)
{
    const struct image_relocation *relocation = NULL;
    uint64_t place = one->address + one->size;
    while (image->type == ET_REL && !relocation && place > one->address)
        relocation = image_relocation_at(image, --place);
    if (!relocation)
        return;
    bool is_from_end = one->is_relative && place > one->address;
    uint64_t target = relocation->target + (is_from_end ? one->address + one->size - place : 0);
    one->marks |= MARK_PLACED;
    if (one->flow && one->through == NO_REGISTER) {
        /* The assemblers for the other sets leave no addend in an instruction. */
        one->target = image->set->describe ? one->target + target - place : target;
    } else if (one->base != NO_REGISTER && !relocation->is_indirect) {
        one->base = ALWAYS_ZERO;
        one->offset = (int64_t)target;
    } else {
        instruction_computes(one, OP_ADD, one->result, ALWAYS_ZERO, (int64_t)target);
        one->base = NO_REGISTER;
        one->marks |= MARK_ADDRESS;
    }
}

/* A call to the next instruction only pushes. A helper counts as a constant that it refers to. */
static void take_in_call(const struct walk *walk, struct instruction *one)
{
    const struct instruction_set *set = walk->image->set;
    struct routine *routine = walk->routine;
    const struct image_symbol *callee =
        one->target && set->read_helper ? image_symbol_at(walk->image, one->target) : NULL;
    if (one->flow == FLOW_CALL && one->target == one->address + one->size &&
        one->target < routine->address + routine->size) {
        one->flow = FLOW_NEXT;
        one->pushed = set->return_bytes;
    } else if (callee && callee->address != routine->address &&
               set->read_helper(set, callee->name, one->target - callee->address, one)) {
        MEM_PUSH(routine->references, routine->reference_count) =
            (struct reference){one->target, .is_helper = true};
        one->target = 0;
        one->text = one->shape = hash_text(one->shape, callee->name);
    }
}

static void read_instructions(struct walk *walk)
{
    const struct image *image = walk->image;
    struct routine *routine = walk->routine;
    for (uint64_t at = routine->address, end = at + routine->size; at < end;) {
        const struct image_stretch *stretch = image_stretch_at(image, at);
        struct instruction one;
        if (stretch && stretch->sort == 'd' && stretch->address >= routine->address) {
            at = stretch + 1 < image->stretches + image->stretch_count ? stretch[1].address : end;
        } else if (decode(walk, at, &one)) {
            relocate(image, &one);
            take_in_call(walk, &one);
            MEM_PUSH(walk->instructions, walk->count) = one;
            at += one.size;
        } else {
            routine->is_opaque = true;
            break;
        }
    }
    walk->places = mem_alloc((walk->count + 1) * sizeof *walk->places);
}

static int holds(const void *address, const void *item)
{
    uint64_t wanted = *(const uint64_t *)address, own = ((const struct instruction *)item)->address;
    return (wanted > own) - (wanted < own);
}

/* `count` if none of the function's instructions starts there. */
static size_t index_of(const struct walk *walk, uint64_t address)
{
    const struct instruction *found =
        walk->count ? bsearch(&address, walk->instructions, walk->count, sizeof *found, holds)
                    : NULL;
    return found ? (size_t)(found - walk->instructions) : walk->count;
}

static void find_loops(struct walk *walk)
{
    for (size_t i = 0; i < walk->count; i++) {
        const struct instruction *jump = &walk->instructions[i];
        size_t to = jump->flow == FLOW_JUMP ? index_of(walk, jump->target) : walk->count;
        walk->places[to].is_target = true;
        for (size_t k = to; k <= i; k++) {
            walk->places[to].changed_in_loop |= walk->instructions[k].clobbers;
            walk->places[k].is_in_loop = true;
        }
    }
}

static void postpone(struct states *states, const struct state *state, size_t at)
{
    if (states->count == states->capacity)
        states->items = mem_resize(states->items, states->capacity += 16, sizeof *state);
    states->items[states->count] = *state;
    states->items[states->count++].at = at;
}

static void add_call(struct walk *walk, const struct state *state, uint64_t target, bool is_tail)
{
    struct routine *routine = walk->routine;
    MEM_PUSH(routine->calls, routine->call_count) =
        (struct call){target, .is_tail = is_tail,
                      .depth = (int32_t)-state->registers[STACK_POINTER].number +
                               (is_tail ? 0 : walk->image->set->return_bytes)};
}

static bool leads_to_trap(const struct walk *walk, uint64_t address)
{
    for (int steps = 0; steps < LONGEST_STUB; steps++) {
        struct instruction one;
        size_t index = index_of(walk, address);
        const struct image_symbol *symbol =
            index < walk->count ? NULL : image_symbol_at(walk->image, address);
        if (index < walk->count)
            one = walk->instructions[index];
        else if (!symbol || !strstr(symbol->name, ".cold") || !decode(walk, address, &one))
            return false;
        if (one.flow && (one.flow != FLOW_JUMP || one.is_conditional))
            return one.flow == FLOW_TRAP;
        address = one.flow ? one.target : address + one.size;
    }
    return false;
}

/* Only an order to clear them would leave a zero in a register that nothing reads again. */
static bool clears_registers(const struct walk *walk, size_t at)
{
    while (at && !walk->places[at].is_target) {
        const struct instruction *one = &walk->instructions[--at];
        bool is_zero = ((one->operation == OP_ADD && one->first == ALWAYS_ZERO) ||
                        one->operation == OP_SET_HIGH) &&
                       !one->number && !one->is_conditional;
        if (is_zero && one->result < STACK_POINTER &&
            register_bit(one->result) & ~walk->image->set->results)
            return true;
        if (one->flow || !(is_zero || one->pushed || one->result == STACK_POINTER))
            break;
    }
    return false;
}

/* Thumb-1 cannot pop its return address straight into the program counter past saved arguments. */
static bool is_return_by_register(const struct walk *walk, size_t at)
{
    uint64_t through = register_bit(walk->instructions[at].through);
    while (walk->image->set->short_mode && at--)
        if (walk->instructions[at].clobbers & through || walk->instructions[at].flow)
            return walk->instructions[at].pushed < 0;
    return false;
}

/* A compiler pads only after a branch, and before a branch's target or data. A linker leaves a nop
 * where it has shortened the making of an address. */
static bool is_delay(const struct walk *walk, size_t at)
{
    const struct instruction *all = walk->instructions;
    size_t next = at;
    while (walk->places[at].is_in_loop && next < walk->count && all[next].marks & MARK_PADDING)
        next++;
    return next > at && next < walk->count && !walk->places[next].is_target &&
           (!at || !all[at - 1].flow || walk->places[at].is_target) &&
           all[next].address == all[next - 1].address + all[next - 1].size &&
           !(next == at + 1 && all[next].is_relative && all[next].operation == OP_ADD);
}

static bool ends_empty_loop(const struct walk *walk, size_t at)
{
    const struct instruction *jump = &walk->instructions[at];
    return at && jump->is_conditional && jump->target == jump[-1].address && !jump[-1].flow &&
           jump[-1].base == NO_REGISTER && jump[-1].clobbers;
}

static void transfer(struct walk *walk, const struct instruction *one, struct state *state)
{
    struct routine *routine = walk->routine;
    struct value through = state->registers[one->through];
    uint64_t target = through.sort == ADDRESS ? code_address_in(walk->image, through) : one->target;
    size_t index = index_of(walk, target);
    /* Thumb-1 makes a long jump with a call, and x86 reads its own address with one. */
    bool is_jump =
        one->flow == FLOW_JUMP || (one->flow == FLOW_CALL && index && index < walk->count);
    routine->tallies[BRANCHES] += one->is_conditional;
    routine->tallies[TRAPS] +=
        one->is_conditional && (one->flow == FLOW_TRAP || leads_to_trap(walk, target) ||
                                leads_to_trap(walk, one->address + one->size));
    if (is_jump && index < walk->count) {
        postpone(&walk->pending, state, index);
        routine->code_hash += hash_bytes(state->at << 32 | index, NULL, 0);
    } else if (is_jump && !target && is_return_by_register(walk, state->at)) {
        /* It leaves nothing to note. */
    } else if (is_jump && !target &&
               (one->marks & MARK_TABLE || through.sort == FROM_TABLE ||
                (state->registers[STACK_POINTER].number < 0 && !routine->is_part))) {
        walk->unreached = *state;
        walk->has_table = true;
    } else if (is_jump || one->flow == FLOW_CALL) {
        add_call(walk, state, target, is_jump);
    }
    if (one->flow == FLOW_CALL) {
        state_forget(state, ~walk->image->set->preserved, false);
        if (!walk->has_table && !walk->has_call)
            walk->unreached = *state;
        walk->has_call = true;
    }
    routine->clears_registers |= one->flow == FLOW_RETURN && clears_registers(walk, state->at);
    state->registers[STACK_POINTER].number -= state->released;
    state->released = 0;
}

static void tally(struct routine *routine, const struct instruction *one, size_t at, bool is_placed)
{
    uint64_t text = is_placed ? one->shape : one->text;
    routine->tallies[SELECTS] += !!(one->marks & MARK_SELECT);
    routine->tallies[PORT_WRITES] += !!(one->marks & MARK_PORT);
    routine->tallies[FLOATS] += !!(one->marks & MARK_FLOAT);
    routine->tallies[FUSED] += !!(one->marks & MARK_FUSED);
    routine->signs_return |= !!(one->marks & MARK_SIGN);
    routine->code_hash += hash_bytes(text + at, NULL, 0);
    routine->float_hash += one->marks & MARK_VECTOR ? text : 0;
}

static void follow(struct walk *walk, struct state *state)
{
    for (; state->at < walk->count && !walk->places[state->at].is_reached; state->at++) {
        const struct instruction *one = &walk->instructions[state->at];
        walk->places[state->at].is_reached = true;
        state_forget(state, walk->places[state->at].changed_in_loop, true);
        tally(walk->routine, one, state->at,
              state_execute(state, walk->image, walk->routine, one,
                            walk->places[state->at].is_in_loop));
        walk->routine->counts_cycles |=
            is_delay(walk, state->at) || ends_empty_loop(walk, state->at);
        if (one->flow)
            transfer(walk, one, state);
        if (one->flow == FLOW_CALL && walk->places[state->at + 1].is_target)
            postpone(&walk->doubtful, state, state->at + 1);
        if (one->flow == FLOW_CALL ? walk->places[state->at + 1].is_target
                                   : one->flow && !one->is_conditional)
            break;
    }
}

void walk_routine(const struct image *image, struct decoder *decoder, struct routine *routine)
{
    struct walk walk = {image, decoder, routine, .unreached = state_on_entry()};
    read_instructions(&walk);
    find_loops(&walk);
    routine->has_landing = walk.count && walk.instructions->marks & MARK_LANDING;
    routine->is_naked = walk.count && !walk.instructions[walk.count - 1].flow &&
                        !(walk.instructions[walk.count - 1].marks & MARK_PADDING);
    routine->code_hash = routine->is_opaque ? routine->size : 0;
    for (size_t i = 0; i < walk.count; i++) {
        if (!walk.places[i].is_reached && (!i || !(walk.instructions[i].marks & MARK_PADDING)))
            postpone(&walk.pending, &walk.unreached, i);
        while (walk.pending.count || walk.doubtful.count) {
            struct states *from = walk.pending.count ? &walk.pending : &walk.doubtful;
            struct state state = from->items[--from->count];
            follow(&walk, &state);
        }
    }
    /* A link that relaxes code changes only the lengths of instructions, and so their time. */
    routine->code_hash += routine->counts_cycles ? routine->size : 0;
    free(walk.instructions);
    free(walk.places);
    free(walk.pending.items);
    free(walk.doubtful.items);
}

uint64_t walk_stub(const struct image *image, struct decoder *decoder, uint64_t address)
{
    struct routine stub = {0};
    const struct walk walk = {image, decoder, &stub};
    struct state state = state_on_entry();
    struct instruction one = {.through = NO_REGISTER};
    for (int steps = 0; steps < LONGEST_STUB && !one.flow && decode(&walk, address, &one);
         steps++) {
        state_execute(&state, image, &stub, &one, false);
        address += one.size;
    }
    free(stub.references);
    struct value through = state.registers[one.through];
    return one.flow != FLOW_JUMP     ? 0
           : through.sort == ADDRESS ? code_address_in(image, through)
                                     : one.target;
}
