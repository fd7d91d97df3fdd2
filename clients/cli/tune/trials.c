#include "clients/cli/tune/trials.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "clients/cli/process.h"
#include "clients/cli/signals.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

bool trials_open(struct trials *trials, const struct corpus *corpus, unsigned width,
                 struct err *err)
{
    *trials = (struct trials){.width = width,
                              .corpus = corpus,
                              .daemon = {.leash = -1},
                              .connection = {.fd = -1, .passed = -1},
                              .program = process_own_path(),
                              .requests = signals_open_requests(),
                              .slots = mem_alloc(width * sizeof(struct trial))};
    struct message ready;
    if (!private_start(&trials->daemon, &(struct daemon_settings){.log_level = "error"}, err) ||
        !connection_open(&trials->connection, trials->daemon.dir, err))
        return false;
    /* The daemon empties pipes/ when it stops, however this process ends. */
    trials->scratch = mem_format("%s/pipes/trials", trials->daemon.dir);
    attachment_write(&trials->connection.out, &(struct attachment){.kind = "llvm-inline",
                                                                   .is_private = true,
                                                                   .window = width,
                                                                   .has_reward = true});
    if (!file_make_dirs(trials->scratch, 0700, err) ||
        !connection_expect(&trials->connection, MESSAGE_READY, &ready, err))
        return false;
    trials->agent = mem_format("CCGYM_AGENT=%" PRIu64, json_get_count(ready.json, "agent", 0));
    return true;
}

static char *scratch_path(const struct trials *trials, const struct trial *trial,
                          const char *suffix)
{
    return mem_format("%s/%td%s", trials->scratch, trial - trials->slots, suffix);
}

void trials_start(struct trials *trials, struct trial wanted)
{
    struct trial *trial = trials->slots;
    while (trial->snapshot)
        trial++;
    *trial = wanted;
    trial->tag = ++trials->last_tag;
    trial->started_ms = clock_millis();
    trials->running++;

    struct strv argv = {0};
    STRV_ADD(&argv, trials->program, "rollout", "--leash", "--reward=none", "--compiler",
             trials->corpus->compiler.path, trials->corpus->dir);
    strv_adopt(&argv, mem_format("./%s", trials->corpus->modules.items[trial->module]));
    strv_add(&argv, "-o");
    strv_adopt(&argv, scratch_path(trials, trial, ".o"));
    if (trial->is_named) {
        strv_add(&argv, "--remarks");
        strv_adopt(&argv, scratch_path(trials, trial, ".yaml"));
    }
    char *environment[] = {trials->daemon.variable, trials->agent,
                           mem_format("CCGYM_TAG=%" PRIu64, trial->tag), NULL};
    int leash[2] = {-1, -1}, output[2] = {-1, -1};
    if (pipe2(leash, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0)
        err_system(&trial->failure, "cannot start a trial");
    else
        trial->pid = process_start(&(struct process_setup){.argv = argv.items,
                                                           .environment = environment,
                                                           .input = leash[0],
                                                           .output = output[1],
                                                           .own_group = true},
                                   &trial->failure);
    trial->leash = leash[1];
    trial->output = output[0];
    file_close(&leash[0]);
    file_close(&output[1]);
    free(environment[2]);
    strv_free(&argv);
}

static void abandon(struct trial *trial, const char *cause)
{
    if (!*trial->failure.text)
        err_set(&trial->failure, "%s", cause);
    file_close(&trial->leash);
}

void trials_cancel(struct trials *trials)
{
    for (struct trial *trial = trials->slots; trial < trials->slots + trials->width; trial++)
        if (trial->snapshot)
            abandon(trial, "it was called off");
}

static void begin(struct trial *trial, const struct message *message)
{
    if (!policy_begin_read(&trial->episode, message, &trial->failure))
        return;
    const struct ccgym_episode *view = &trial->episode.view;
    trial->keyer = advice_keyer_for(view);
    trial->cost = ccgym_feature(view, "cost_estimate");
    trial->users = ccgym_feature(view, "callee_users");
    trial->external = ccgym_feature(view, "is_callee_avail_external");
}

static int64_t number_in(const struct ccgym_tensor *feature, const void *observation)
{
    return feature && feature->count ? (int64_t)ccgym_value(feature, observation, 0) : 0;
}

static void decide(struct trials *trials, struct trial *trial, const struct message *message)
{
    struct snapshot *snapshot = trial->snapshot;
    struct ccgym_decision decision;
    if (!policy_observation_read(&decision, &trial->episode.view, message, &trial->failure))
        return;
    if (!snapshot->call_count)
        snapshot->mark = advice_mark_of(&trial->episode.view, decision.observation);
    struct call *call = snapshot_add_call(snapshot);
    *call = (struct call){.is_inlined = decision.safe_advice != 0,
                          .is_external = number_in(trial->external, decision.observation),
                          .cost = number_in(trial->cost, decision.observation),
                          .users = number_in(trial->users, decision.observation)};
    advice_keys(&trial->keyer, decision.observation, call->keys);
    call->level = advice_look_up(&snapshot->rules, call->keys, &call->is_inlined);
    const struct policy_advice answer = {decision.ticket, call->is_inlined};
    message_write(&trials->connection.out, MESSAGE_ADVICE, NULL, &answer, sizeof answer);
    if (trial->most_decisions && snapshot->call_count > trial->most_decisions)
        abandon(trial, "its inlining ran away");
}

static bool hear_daemon(struct trials *trials, struct err *err)
{
    struct message message;
    enum arrival arrival;
    while ((arrival = connection_take(&trials->connection, &message, err)) == ARRIVED) {
        uint64_t tag = 0, episode = policy_message_episode(&message);
        if (message.type == MESSAGE_BEGIN)
            text_to_count(json_get_text(message.json, "tag", ""), &tag);
        for (struct trial *trial = trials->slots; trial < trials->slots + trials->width; trial++) {
            if (trial->snapshot && trial->tag == tag && !trial->keyer.terms)
                begin(trial, &message);
            else if (trial->keyer.terms && trial->episode.number == episode &&
                     message.type == MESSAGE_OBSERVATION)
                decide(trials, trial, &message);
        }
    }
    return arrival != LOST && connection_send(&trials->connection, err);
}

static void collect(const struct trials *trials, struct trial *trial)
{
    int status = trial->pid > 0 ? process_wait(trial->pid) : 0;
    json_t *result = json_loads(buf_text(&trial->said), 0, NULL);
    char *object = scratch_path(trials, trial, ".o"),
         *remarks = scratch_path(trials, trial, ".yaml");
    struct buf text = {0};
    struct err ignored;
    if (status)
        abandon(trial, json_get_text(result, "error", "its process was killed"));
    if (!*trial->failure.text &&
        file_read(object, SIZE_MAX / 2, &trial->snapshot->bytes, &trial->failure) &&
        snapshot_weigh(trial->snapshot, &trial->failure) && trial->is_named) {
        file_read(remarks, SIZE_MAX / 2, &text, &ignored);
        snapshot_name(trial->snapshot, text.data);
    }
    unlink(object);
    unlink(remarks);
    buf_free(&text);
    free(object);
    free(remarks);
    json_decref(result);
}

static struct trial finish(struct trials *trials, struct trial *slot)
{
    slot->snapshot->millis = clock_millis() - slot->started_ms;
    collect(trials, slot);
    file_close(&slot->leash);
    file_close(&slot->output);
    buf_free(&slot->said);
    policy_begin_free(&slot->episode);
    free(slot->keyer.terms);
    struct trial trial = *slot;
    *slot = (struct trial){0};
    trials->running--;
    trials->finished++;
    return trial;
}

/* Returns whether its output has ended. */
static bool listen_to(struct trial *trial)
{
    enum { STEP = 4096 };
    ssize_t got = read(trial->output, buf_reserve(&trial->said, STEP), STEP);
    buf_commit(&trial->said, got > 0 ? (size_t)got : 0);
    return got <= 0;
}

bool trials_serve(struct trials *trials, void (*done)(void *owner, const struct trial *trial),
                  void *owner, struct err *err)
{
    struct pollfd *fds = mem_alloc((trials->width + 2) * sizeof *fds), *own = fds + trials->width;
    for (size_t i = 0; i < trials->width; i++)
        fds[i] =
            (struct pollfd){trials->slots[i].snapshot ? trials->slots[i].output : -1, POLLIN, 0};
    own[0] = (struct pollfd){trials->connection.fd, POLLIN, 0};
    own[1] = (struct pollfd){trials->requests, POLLIN, 0};
    poll(fds, trials->width + 2, CONNECTION_TICK_MS);
    uint64_t now = clock_millis();
    bool ok = !own[0].revents || hear_daemon(trials, err);
    trials->is_interrupted |= own[1].revents && signals_take(trials->requests, 0);
    if (ok && now >= trials->next_tick_ms) {
        trials->next_tick_ms = now + CONNECTION_TICK_MS;
        ok = connection_tick(&trials->connection, err);
    }
    for (size_t i = 0; i < trials->width; i++) {
        struct trial *slot = &trials->slots[i];
        if (slot->snapshot && (slot->pid <= 0 || (fds[i].revents && listen_to(slot)))) {
            struct trial trial = finish(trials, slot);
            done(owner, &trial);
        } else if (slot->most_millis && now > slot->started_ms + slot->most_millis) {
            abandon(slot, "it took too long");
        }
    }
    free(fds);
    return ok;
}

void trials_close(struct trials *trials)
{
    connection_close(&trials->connection);
    private_stop(&trials->daemon);
    signals_close(trials->requests);
    free(trials->slots);
    free(trials->program);
    free(trials->scratch);
    free(trials->agent);
}
