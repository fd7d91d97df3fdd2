/* What is known of the registers at one place in a function, and how an instruction changes that.
 */
#pragma once

#include "tuner/binary/image.h"
#include "tuner/binary/routine.h"

struct value {
    enum {
        UNKNOWN,
        NUMBER,
        PAGE,
        ADDRESS,
        ON_STACK,   /* so far from where the stack pointer was on entry */
        FROM_TABLE, /* a sum, with the address that went into it or 0, or a label from there */
    } sort;
    int64_t number;
};

struct state {
    size_t at;
    struct value registers[REGISTERS];
    uint64_t stored; /* the register of the last store, until it changes */
    size_t port_at;  /* of the last write to a port, which is this one */
    uint16_t port;
    int64_t released; /* by conditional instructions, for the conditional return after them */
};

struct state state_on_entry(void);
void state_forget(struct state *state, uint64_t registers, bool spares_stack);
/* Notes in `routine` what the instruction refers to, fills and takes of the stack. Says whether its
 * text depends on where things are. */
bool state_execute(struct state *state, const struct image *image, struct routine *routine,
                   const struct instruction *one, bool is_in_loop);
uint64_t code_address_in(const struct image *image, struct value value);
