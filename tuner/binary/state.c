#include "tuner/binary/state.h"

#include "base/text.h"

enum { LARGEST_FRAME = 1 << 29 };

struct state state_on_entry(void)
{
    return (struct state){.registers = {[STACK_POINTER] = {ON_STACK}, [ALWAYS_ZERO] = {NUMBER}}};
}

void state_forget(struct state *state, uint64_t registers, bool spares_stack)
{
    state->stored &= ~registers;
    for (registers &= ~register_bit(STACK_POINTER); registers; registers &= registers - 1) {
        struct value *value = &state->registers[__builtin_ctzll(registers)];
        value->sort = spares_stack && value->sort == ON_STACK ? ON_STACK : UNKNOWN;
    }
}

static bool is_constant(struct value value)
{
    return value.sort == NUMBER || value.sort == PAGE || value.sort == ADDRESS;
}

static struct value plus(struct value value, int64_t number)
{
    return (struct value){value.sort, (int64_t)((uint64_t)value.number + (uint64_t)number)};
}

static uint64_t address_in(const struct image *image, struct value value)
{
    return (uint64_t)value.number & (image->set->is_wide ? ~0ULL : UINT32_MAX);
}

uint64_t code_address_in(const struct image *image, struct value value)
{
    return image_code_address(image, address_in(image, value));
}

static bool is_inside(const struct routine *routine, uint64_t address)
{
    return address - routine->address < routine->size;
}

/* Says whether the value is an address in the file. */
static bool refer(const struct image *image, struct routine *routine, struct value value)
{
    uint64_t address = address_in(image, value);
    if (!image_section_at(image, address) && !image_symbol_at(image, address) &&
        !image_section_at(image, image_code_address(image, address)))
        return false;
    MEM_PUSH(routine->references, routine->reference_count) = (struct reference){address};
    return true;
}

static struct value load(const struct image *image, const struct routine *routine,
                         const struct instruction *one, struct value from)
{
    uint64_t address = address_in(image, from), pointer;
    const struct image_section *section = is_constant(from) || (from.sort == FROM_TABLE && address)
                                              ? image_section_at(image, address)
                                              : NULL;
    if (!section || one->width != (image->set->is_wide ? 8 : 4) ||
        !image_pointer_at(image, address, &pointer))
        return (struct value){UNKNOWN};
    if (one->is_indexed || from.sort == FROM_TABLE)
        return (struct value){is_inside(routine, pointer) ? FROM_TABLE : UNKNOWN};
    if (section->is_writable && !section->is_code && !text_starts(section->name, ".got"))
        return (struct value){UNKNOWN};
    bool is_address = image->type == ET_EXEC || image_relocation_at(image, address);
    return (struct value){is_address ? ADDRESS : NUMBER,
                          image->set->is_wide ? (int64_t)pointer : (int32_t)pointer};
}

static int64_t product(const struct image *image, int64_t factor, struct value value)
{
    uint64_t bits = (uint64_t)factor * (uint64_t)value.number;
    return image->set->is_wide ? (int64_t)bits : (int32_t)bits;
}

static struct value compute(const struct image *image, const struct routine *routine,
                            const struct instruction *one, const struct state *state,
                            struct value memory)
{
    struct value first = state->registers[one->first], second = state->registers[one->second];
    switch (one->operation) {
    case OP_ADD:
    case OP_SET_HIGH:
        if (first.sort == PAGE
                ? one->first == one->result || one->number
                : is_constant(first) && one->marks & MARK_ADDRESS &&
                      (one->is_relative || image->type == ET_EXEC || one->marks & MARK_PLACED))
            first.sort = ADDRESS;
        return plus(first, one->number);
    case OP_SUM:
        if (first.sort == ON_STACK && is_constant(second))
            return plus(first, product(image, one->number, second));
        if (second.sort == ON_STACK && is_constant(first) && one->number == 1)
            return plus(second, product(image, 1, first));
        return (struct value){FROM_TABLE, first.sort == ADDRESS    ? first.number
                                          : second.sort == ADDRESS ? second.number
                                                                   : 0};
    case OP_SCALE:
        return (struct value){first.sort == NUMBER ? NUMBER : UNKNOWN,
                              product(image, one->number, first)};
    case OP_PROBED:
        return first.number < state->registers[STACK_POINTER].number ? first
                                                                     : (struct value){UNKNOWN};
    case OP_ALIGN:
        return first.sort == ON_STACK ? plus(first, -one->number) : (struct value){UNKNOWN};
    case OP_PAGE:
        return (struct value){PAGE, one->number};
    case OP_LOAD:
        return load(image, routine, one, memory);
    default:
        return (struct value){UNKNOWN};
    }
}

static void note_depth(struct routine *routine, struct value value)
{
    if (value.sort == ON_STACK && value.number > -LARGEST_FRAME && value.number < -routine->frame)
        routine->frame = (int32_t)-value.number;
}

static bool has_bytes_alike(struct value value, unsigned width)
{
    uint64_t bits = (uint64_t)value.number, used = width < 4 ? (1ULL << 8 * width) - 1 : UINT32_MAX;
    return value.sort == NUMBER && !((bits ^ (bits & 0xff) * 0x01010101) & used);
}

/* A value that is not known fills memory if it is stored again and again. */
static void note_store(struct routine *routine, const struct instruction *one, struct state *state,
                       struct value memory, bool is_in_loop)
{
    if (one->base == NO_REGISTER || one->stored == NO_REGISTER)
        return;
    struct value stored = one->stored == IMMEDIATE ? (struct value){NUMBER, one->number}
                                                   : state->registers[one->stored];
    bool is_alike = has_bytes_alike(stored, one->width);
    bool is_again =
        one->marks & (MARK_LOOPS | MARK_TWICE) || state->stored & register_bit(one->stored);
    if (is_alike || (is_again && stored.sort != ON_STACK && !is_constant(stored)))
        routine->tallies[memory.sort == ON_STACK ? FILLED_STACK : FILLED] +=
            one->marks & MARK_LOOPS || (is_in_loop && is_alike) ? FILLED_BY_LOOP : one->width;
    state->stored = register_bit(one->stored);
}

/* AVR's clock, its watchdog and the like take a write only within four cycles of another. */
static bool note_port(struct routine *routine, const struct image *image,
                      const struct instruction *one, struct state *state, struct value memory)
{
    enum { MOST_STEPS = 3 };
    const uint16_t port = (uint16_t)memory.number;
    if (one->stored == NO_REGISTER || !is_constant(memory) || !port ||
        port >= image->set->ports_end ||
        (image->type == ET_REL && (image_section_at(image, (uint64_t)memory.number) ||
                                   image_symbol_at(image, (uint64_t)memory.number))))
        return false;
    routine->tallies[PORT_WRITES] +=
        state->port == port && state->at - state->port_at <= MOST_STEPS;
    state->port = port;
    state->port_at = state->at;
    return true;
}

bool state_execute(struct state *state, const struct image *image, struct routine *routine,
                   const struct instruction *one, bool is_in_loop)
{
    struct value *stack = &state->registers[STACK_POINTER], base = state->registers[one->base];
    struct value memory = plus(base, one->offset),
                 result = compute(image, routine, one, state, memory);
    bool is_placed = one->marks & MARK_PLACED || one->is_relative || one->target;
    if (is_constant(base) && (base.sort != NUMBER || one->base == ALWAYS_ZERO))
        is_placed |= refer(image, routine, memory) && base.sort != ADDRESS;
    if (result.sort == ADDRESS)
        is_placed |= refer(image, routine, result);
    if (!note_port(routine, image, one, state, memory))
        note_store(routine, one, state, memory, is_in_loop);
    note_depth(routine, memory);
    state_forget(state, one->clobbers, false);
    int64_t before = stack->number;
    if (one->result == STACK_POINTER
            ? result.sort == ON_STACK && llabs(result.number) < LARGEST_FRAME
            : one->result != ALWAYS_ZERO && one->result != NO_REGISTER)
        state->registers[one->result] = result;
    *stack = plus(*stack, -(int64_t)one->pushed);
    if (one->frame_copy != NO_REGISTER)
        state->registers[one->frame_copy] = *stack;
    state->released += one->is_conditional ? stack->number - before : 0;
    note_depth(routine, *stack);
    /* A far address in a frame is a round number below it, and then an offset. */
    if (one->operation != OP_SUM)
        note_depth(routine, result);
    return is_placed;
}
