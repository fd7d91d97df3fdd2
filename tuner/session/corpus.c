/* `ccgym tune CORPUS`. */
#include "base/text.h"
#include "driver/system/say.h"
#include "tuner/session/result.h"
#include "tuner/session/tuning.h"
#include "tuner/trial/corpus_workload.h"

static bool take_settings(struct tuning *tuning, struct corpus_workload *corpus,
                          const struct advice_target *target, struct err *err)
{
    const char *weight = advice_setting(target, "data-weight");
    if (!tuning->has_levers && !corpus->corpus.is_for_gcc)
        tuning->levers[1] = NULL;
    if (!tuning->data_weight && weight && strcmp(weight, CORPUS_DATA_WEIGHT) != 0)
        say("resuming with the file's --data-weight of %s", weight);
    if (!tuning->data_weight)
        tuning->data_weight = weight ? weight : CORPUS_DATA_WEIGHT;
    if (!tuning_take_command(tuning, "--link", &tuning->link, advice_setting(target, "link"), err))
        return false;
    corpus_workload_link_with(corpus, tuning->link);
    tuning->tuner.size = size_objective(WEIGHTING_TEXT);
    return weighting_parse(&tuning->tuner.size.weighting, tuning->data_weight, err) ||
           FAIL_WITHIN(err, "%s", tuning->output);
}

static void store(struct tuning *tuning, const struct corpus_workload *corpus,
                  struct snapshot *const *snapshots)
{
    struct advice_target target = {mem_string(text_basename(corpus->corpus.dir)),
                                   mem_string(corpus->workload.compiler->version)};
    advice_set(&target, "data-weight", tuning->data_weight);
    advice_set(&target, "guards", "objects");
    advice_set(&target, "link", tuning->link);
    advice_set(&target, "asks", corpus->corpus.is_for_gcc ? "options" : NULL);
    result_store(&tuning->file, &corpus->workload, snapshots, target);
}

static bool search(struct tuning *tuning, struct corpus_workload *corpus, struct err *err)
{
    struct tuner *tuner = &tuning->tuner;
    const struct advice_target *filed = result_target(&tuning->file, &corpus->workload);
    if (!tuning_begin(tuning, &corpus->workload, filed, err) ||
        !take_settings(tuning, corpus, filed, err) ||
        !tuner_open(tuner, tuning->levers, NULL, err) || !tuning_resume(tuning, filed, 0, err))
        return false;
    bool is_found = tuner_run(tuner, err);
    /* Where the link is what failed, the tally has nothing of what the search found. */
    for (size_t i = 0; !is_found && i < tuner->search.module_count; i++)
        if (tuner->search.modules[i].confirmed)
            snapshot_replace(&tuner->tally.bests[i], tuner->search.modules[i].confirmed);
    store(tuning, corpus, tuner->tally.bests);
    if (!is_found)
        return tuning_keep_unchecked(tuning, &tuning->file, err);
    tuning_sum_up(tuning);
    return tuning_write(tuning, &tuning->file, err);
}

bool tune_corpus(struct tuning *tuning, const char *dir, struct err *err)
{
    struct corpus_workload corpus;
    bool ok = corpus_workload_open(&corpus, dir, tuning->compiler, err) &&
              tuning_claim_output(tuning, err) && search(tuning, &corpus, err);
    tuner_free(&tuning->tuner);
    corpus_workload_free(&corpus);
    return ok;
}
