/* `ccgym tune CORPUS`. */
#include "base/text.h"
#include "driver/compiler/request.h"
#include "driver/system/say.h"
#include "tuner/report/corpus_report.h"
#include "tuner/session/result.h"
#include "tuner/session/tuning.h"
#include "tuner/trial/corpus_workload.h"

static bool take_settings(struct tuning *tuning, struct corpus_workload *corpus, struct err *err)
{
    const struct advice_target *target = result_target(&tuning->file, &corpus->workload);
    const char *weight = advice_setting(target, "data-weight");
    tuning_compare_compilers(tuning, target);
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

static bool choose_levers(struct tuning *tuning, const struct corpus *corpus, struct err *err)
{
    const struct compile compile = compile_by(&corpus->compiler);
    const struct lever **kept = tuning->levers;
    for (const struct lever **lever = kept; *lever; lever++) {
        if (compile_can_ask(&compile, kind_named((*lever)->kind), err))
            *kept++ = *lever;
        else if (tuning->has_levers)
            return FAIL_WITHIN(err, "this corpus has no %s decisions", (*lever)->kind);
    }
    *(tuning->has_levers || corpus->is_for_gcc ? kept : tuning->levers + 1) = NULL;
    return true;
}

static bool can_try_old_rules(const struct tuning *tuning, const struct corpus *corpus,
                              struct err *err)
{
    const struct compile compile = compile_by(&corpus->compiler);
    struct err lack;
    for (const struct kind *const *kind = kinds; *kind; kind++)
        if (!compile_can_ask(&compile, *kind, &lack) && *lack.text &&
            !tuning_may_do_without(tuning, *kind, &corpus->compiler, lack.text, err))
            return false;
    return true;
}

static void store(struct tuning *tuning, const struct corpus_workload *corpus,
                  struct snapshot *const *snapshots)
{
    struct advice_target target = {mem_string(text_basename(corpus->corpus.dir)),
                                   mem_string(corpus->workload.compiler)};
    advice_set(&target, "data-weight", tuning->data_weight);
    advice_set(&target, "guards", "objects");
    advice_set(&target, "link", tuning->link);
    advice_set(&target, "asks", corpus->corpus.is_for_gcc ? "options" : NULL);
    result_store(&tuning->file, &corpus->workload, snapshots, target);
}

static bool conclude(struct tuning *tuning, const struct corpus_workload *corpus, struct err *err)
{
    const struct tally *tally = &tuning->tuner.tally;
    struct buf table = {0}, page = {0};
    struct err summary;
    report_page(&page, tally);
    report_table(&table, tally);
    report_summary(&summary, tally);
    store(tuning, corpus, tally->bests);
    bool ok = tuning_conclude(tuning, &tuning->file, &table, &page, summary.text, err);
    buf_free(&table);
    buf_free(&page);
    return ok;
}

static bool keep_unchecked(struct tuning *tuning, const struct corpus_workload *corpus,
                           struct err *err)
{
    const struct search *search = &tuning->tuner.search;
    struct snapshot **confirmed = mem_alloc(search->module_count * sizeof(struct snapshot *));
    for (size_t i = 0; i < search->module_count; i++)
        confirmed[i] = search->modules[i].confirmed;
    store(tuning, corpus, confirmed);
    free(confirmed);
    return tuning_keep_unchecked(tuning, &tuning->file, err);
}

bool tune_corpus(struct tuning *tuning, const char *dir, struct err *err)
{
    struct corpus_workload corpus;
    struct tuner *tuner = &tuning->tuner;
    tuner->workload = &corpus.workload;
    bool ok = corpus_workload_open(&corpus, dir, tuning->compiler, err) &&
              choose_levers(tuning, &corpus.corpus, err) && tuning_claim_output(tuning, err) &&
              can_try_old_rules(tuning, &corpus.corpus, err) &&
              take_settings(tuning, &corpus, err) && tuner_open(tuner, tuning->levers, NULL, err) &&
              tuning_may_replace(tuning, result_target(&tuning->file, &corpus.workload), err) &&
              result_resume(&tuning->file, tuner, err) &&
              (tuner_run(tuner, err) ? conclude(tuning, &corpus, err)
                                     : keep_unchecked(tuning, &corpus, err));
    tuner_free(tuner);
    tuner->workload = NULL;
    corpus_workload_free(&corpus);
    return ok;
}
