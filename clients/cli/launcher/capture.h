/* Holds a compiler's stdout and stderr back until it is known that this run is the one that counts.
 * The compiler still sees a terminal where there is one, and so keeps its colours. */
#pragma once

#include "base/buf.h"
#include "base/err.h"

/* When stdout and stderr lead to one place they share CAPTURE_ERRORS, which keeps their order. */
enum { CAPTURE_OUTPUT, CAPTURE_ERRORS, CAPTURE_STREAMS };

struct capture {
    int ours[CAPTURE_STREAMS];   /* to poll; -1 once it has ended */
    int theirs[CAPTURE_STREAMS]; /* for the child */
    struct buf bytes[CAPTURE_STREAMS];
    size_t released; /* how much of stderr is no longer held */
};

/* With `is_data`, stdout is a pipe of its own. Close it whether or not this succeeds. */
bool capture_open(struct capture *capture, bool is_data, struct err *err);
/* Once the child has its copies. */
void capture_detach(struct capture *capture);
/* Takes what is there without waiting. */
void capture_read(struct capture *capture);
/* Once a line of stderr has come that ends so, lets go of everything up to there. With `again`, an
 * earlier run has said it all, and it is dropped. */
void capture_release_through(struct capture *capture, const char *ending, bool again);
/* Writes it all to where it was meant to go. Sets errno if the output could not be written. */
bool capture_release(const struct capture *capture);
void capture_close(struct capture *capture);
