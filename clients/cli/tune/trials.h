/* Compiles under given rules, several at once. Each is a `ccgym rollout` whose job comes to this
 * process, as the agent of a private daemon. */
#pragma once

#include "clients/cli/connection.h"
#include "clients/cli/corpus/corpus.h"
#include "clients/cli/private.h"
#include "clients/cli/tune/snapshot.h"
#include "proto/policy_message.h"

struct trial {
    size_t module;
    struct snapshot *snapshot; /* starts with its rules, and is filled in */
    bool is_named;             /* it pays for LLVM's remarks */
    /* A policy that runs away is stopped past these, where they are not 0. */
    uint64_t most_decisions, most_millis;
    struct err failure; /* empty if it went well */
    void *owner;

    /* Private. */
    pid_t pid;
    int leash, output;
    uint64_t tag, started_ms;
    struct buf said;
    struct remote_episode episode;
    struct advice_keyer keyer;
    const struct ccgym_tensor *cost, *users, *external;
};

struct trials {
    unsigned width, running;
    uint64_t finished;
    bool is_interrupted;

    /* Private. */
    const struct corpus *corpus;
    struct private_daemon daemon;
    struct connection connection;
    char *program, *scratch, *agent;
    int requests;
    struct trial *slots;
    uint64_t last_tag, next_tick_ms;
};

/* Close it whether or not this succeeds. */
bool trials_open(struct trials *trials, const struct corpus *corpus, unsigned width,
                 struct err *err);
/* Needs a free slot. Takes the public fields of `wanted`. */
void trials_start(struct trials *trials, struct trial wanted);
/* Serves for a fraction of a second at most, and hands `done` each trial that ends, along with its
 * snapshot. Fails if the daemon is lost. */
bool trials_serve(struct trials *trials, void (*done)(void *owner, const struct trial *trial),
                  void *owner, struct err *err);
/* They end soon, as failures. */
void trials_cancel(struct trials *trials);
void trials_close(struct trials *trials);
