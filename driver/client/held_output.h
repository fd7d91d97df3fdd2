/* Holds a compiler's stdout and stderr back until it is known that this run is the one that counts.
 * The compiler still sees a terminal where there is one, and so keeps its colours. */
#pragma once

#include "base/buf.h"
#include "base/err.h"

/* When stdout and stderr lead to one place they share HELD_ERRORS, which keeps their order. */
enum { HELD_OUTPUT, HELD_ERRORS, HELD_STREAMS };

struct held_output {
    int ours[HELD_STREAMS];   /* to poll; -1 once it has ended */
    int theirs[HELD_STREAMS]; /* for the child */
    struct buf bytes[HELD_STREAMS];
    int file;        /* that takes stdout in place of a pipe, or 0 */
    size_t released; /* how much of stderr is no longer held */
};

/* With `is_data`, stdout is a file, as an assembler needs. Close it whether or not this succeeds.
 */
bool held_open(struct held_output *held, bool is_data, struct err *err);
/* Once the child has its copies. */
void held_detach(struct held_output *held);
/* Takes what is there without waiting. */
void held_read(struct held_output *held);
/* The same once the child has ended. */
void held_read_last(struct held_output *held);
/* Once a line of stderr has come that ends so, lets go of everything up to there. With `again`, an
 * earlier run has said it all, and it is dropped. */
void held_release_through(struct held_output *held, const char *ending, bool again);
/* Writes it all to where it was meant to go. Sets errno if the output could not be written. */
bool held_release(const struct held_output *held);
void held_close(struct held_output *held);
