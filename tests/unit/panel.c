#include "model/panel.h"
#include "model/allocator.h"
#include "tests/sim/network.h"
#include "tests/unit/unit.h"

enum { CHOICES = 4 };

/* Each network's outputs are the features f0, f1 and f2 themselves. */
struct rig {
    struct models models;
    struct log_header header;
    struct ccgym_episode episode;
    struct panel *panel;
    struct err err;
    uint8_t legal[CHOICES];
};

static bool add(struct rig *rig, const char *metadata)
{
    static const float weights[] = {1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0};
    struct network network = {{3, 3}, "none"};
    network_make(&network);
    memcpy(network.floats.data, weights, sizeof weights);
    json_t *own = json_object_get(network.head, "__metadata__");
    json_object_update_new(own, json_pack("{ss ss ss}", "ccgym_model", "2", "action", "gain",
                                          "normalisation", "{\"mean\":[0,0,0],\"scale\":[1,1,1]}"));
    json_t *more = json_loads(metadata, 0, NULL), *value;
    const char *key;
    json_object_foreach (more, key, value) {
        char *text = json_dumps(value, JSON_ENCODE_ANY);
        json_object_set_new(own, key,
                            json_is_string(value) ? json_incref(value) : json_string(text));
        free(text);
    }
    struct buf file = network_file(&network);
    bool ok = models_load(&rig->models, file.data, file.size, &rig->err);
    if (!rig->header.feature_count)
        rig->episode = network_episode(&network, &rig->header, 1, CHOICES);
    memset(rig->legal, 1, CHOICES);
    json_decref(more);
    buf_free(&file);
    network_free(&network);
    return ok;
}

static void begin(struct rig *rig, uint32_t stage, bool is_for_size)
{
    panel_close(rig->panel);
    rig->episode.stage = stage;
    rig->episode.is_for_size = is_for_size;
    rig->panel = panel_open(&rig->models, &rig->episode, &allocator_caching, false, &rig->err);
    ck_assert_msg(rig->panel, "%s", rig->err.text);
}

static int ask(struct rig *rig, const char *function, const char *subject, int64_t f0, int64_t f1,
               int64_t f2)
{
    return (int)panel_decide(rig->panel,
                             &(struct ccgym_decision){.context = function,
                                                      .subject = subject,
                                                      .observation = (int64_t[]){f2, f1, f0},
                                                      .legal = rig->legal});
}

static void stop(struct rig *rig)
{
    panel_close(rig->panel);
    log_header_free(&rig->header);
    models_free(&rig->models);
}

#define LIST "\"moves\": [[\"\", 1], [\"\", 2], [\"\", 3]]"

TEST(a_list_has_each_move_that_gains_once_and_the_best_first)
{
    struct rig rig = {0};
    ck_assert(add(&rig, "{" LIST "}"));
    begin(&rig, CCGYM_COMPILE, true);
    for (int round = 0; round < 2; round++) {
        ck_assert_int_eq(ask(&rig, "f", "", 2, -1, 5), 3);
        ck_assert_int_eq(ask(&rig, "f", "", 2, -1, 5), 1);
        ck_assert_int_eq(ask(&rig, "f", "", 2, -1, 5), 0);
    }
    ck_assert_int_eq(ask(&rig, "cut short", "", 2, -1, 5), 3);
    ck_assert_int_eq(ask(&rig, "next", "", 2, -1, 5), 3);
    rig.legal[3] = false;
    ck_assert_int_eq(ask(&rig, "masked", "", 2, -1, 5), 1);
    stop(&rig);
}

TEST(every_run_of_a_pass_in_a_function_gets_the_first_answer)
{
    struct rig rig = {0};
    struct buf subjects = {0};
    ck_assert(add(&rig, "{\"moves\": [[\"licm\", 1], [\"gvn\", 1], [\"gvn\", 9]]}"));
    begin(&rig, CCGYM_COMPILE, true);
    ck_assert_int_eq(ask(&rig, "f", "licm", 1, 0, 5), 1);
    ck_assert_int_eq(ask(&rig, "f", "gvn", 1, 0, 5), 0);
    ck_assert_int_eq(ask(&rig, "g", "licm", -1, 1, 5), 0);
    ck_assert_int_eq(ask(&rig, "f", "licm", -1, 1, 5), 1);
    ck_assert_int_eq(ask(&rig, "f", "gvn", -1, 1, 5), 0);
    ck_assert_int_eq(ask(&rig, "f", "sroa", 1, 1, 1), 0);
    models_list_subjects(&rig.models, rig.episode.kind, &subjects);
    ck_assert_str_eq(buf_text(&subjects), "licm,gvn");
    buf_free(&subjects);
    stop(&rig);
}

TEST(all_calls_to_a_function_get_the_first_answer_and_all_networks_have_a_say)
{
    struct rig rig = {0};
    ck_assert(add(&rig, "{\"moves\": [[\"*\", 1], [\"*\", 0], [\"*\", 9]]}"));
    ck_assert(add(&rig, "{\"moves\": [[\"*\", 9], [\"*\", 9], [\"*\", 2]]}"));
    begin(&rig, CCGYM_LINK, true);
    ck_assert_int_eq(ask(&rig, "f", "small", 1, 5, 0), 1);
    ck_assert_int_eq(ask(&rig, "g", "small", -1, 5, 0), 1);
    ck_assert_int_eq(ask(&rig, "f", "large", -1, 5, 0), 0);
    ck_assert_int_eq(ask(&rig, "g", "large", 1, 5, 0), 0);
    ck_assert_int_eq(ask(&rig, "f", "other", 1, 5, 2), 2);
    ck_assert_int_eq(ask(&rig, "f", "", 1, 5, 2), 0);
    stop(&rig);
}

TEST(a_network_keeps_to_its_stages_level_and_conditions)
{
    struct rig rig = {0};
    ck_assert(add(&rig, "{" LIST ", \"action\": \"hope\"}"));
    ck_assert(add(&rig, "{" LIST ", \"when\": {\"not sent\": 0}, \"stages\": [\"compile\"]}"));
    ck_assert(add(&rig, "{" LIST ", \"when\": {\"f1\": [-9, -7]}, \"stages\": [\"link\"]}"));
    ck_assert(
        add(&rig, "{" LIST ", \"when\": {\"is_built_for_size\": 1}, \"stages\": [\"compile\"]}"));
    begin(&rig, CCGYM_COMPILE, true);
    ck_assert_int_eq(ask(&rig, "f", "", 1, -7, 0), 1);
    begin(&rig, CCGYM_COMPILE, false);
    ck_assert_int_eq(ask(&rig, "f", "", 1, -7, 0), 0);
    begin(&rig, CCGYM_BEFORE_LINK, true);
    ck_assert_int_eq(ask(&rig, "f", "", 1, -7, 0), 0);
    begin(&rig, CCGYM_LINK, false);
    ck_assert_int_eq(ask(&rig, "f", "", 1, -6, 0), 0);
    ck_assert_int_eq(ask(&rig, "f", "", 1, -7, 0), 1);
    ck_assert(models_suit_job(&rig.models, rig.episode.kind, CCGYM_LINK, false));
    ck_assert(!models_suit_job(&rig.models, rig.episode.kind, CCGYM_BEFORE_LINK, true));
    stop(&rig);
}

TEST(each_fault_of_a_networks_uses_is_named)
{
    static const char *const cases[][2] = {
        {"{}", "a list of 3 \"moves\""},
        {"{\"moves\": [[\"\", 1], [\"\", 2], [\"\", -3]]}", "move 2 must be a subject and"},
        {"{" LIST ", \"stages\": [\"lnk\"]}", "did you mean \"link\""},
        {"{" LIST ", \"stages\": []}", "must be a list of them"},
        {"{" LIST ", \"when\": {\"target\": \"x86\"}}", "must give numbers or ranges"},
        {"{\"networks\": \"0\"}", "must be from 1 to 256"},
        {"{\"networks\": \"1\"}", "network 0: this is not a ccgym model"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct rig rig = {0};
        ck_assert(!add(&rig, cases[i][0]));
        ASSERT_HAS(rig.err.text, cases[i][1]);
        stop(&rig);
    }
}
