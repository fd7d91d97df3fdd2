/* Advice files: their text, their keys, and which unit a compile gets. */
#include "advice/file.h"
#include "base/text.h"
#include "tests/unit/unit.h"

static struct advice_file parse(const char *text, const char *dir)
{
    struct advice_file file;
    struct err err;
    ck_assert_msg(advice_parse(&file, text, strlen(text), &err), "%s in:\n%s", err.text, text);
    file.dir = mem_string(dir);
    return file;
}

static void expect_round_trip(const char *name)
{
    const struct advice_rule rules[] = {
        {kinds[0], 1, 0, name, NULL, 0, "f(int) #\n"},
        {kinds[0], 0, 0, name, name, 0, ""},
        {kinds[0], 1, 0, name, name, 2, "in g"},
        {kinds[0], 1, 0x1234567890abcdef, name, NULL, 0, "f(int) #\n"}};
    struct advice_file file = {0};
    struct buf text = {0}, again = {0};
    struct advice_target *target =
        advice_add_target(&file, (struct advice_target){mem_string(name), mem_string(name)});
    STRV_ADD(&target->settings, "link", name);
    struct advice_unit *unit = advice_add_unit(
        &file, (struct advice_unit){0, text_escaped(name), text_escaped(name), {7, 8, 9}, 10});
    for (size_t i = 0; i < COUNT(rules); i++)
        advice_write_rule(&unit->lines, &rules[i], i ? &rules[i - 1] : NULL);
    advice_write(&text, &file);

    struct advice_file copy = parse(text.data, NULL);
    ck_assert_uint_eq(copy.unit_count, 1);
    target = &copy.targets[copy.units->target];
    ck_assert_str_eq(target->name, name);
    ck_assert_str_eq(target->compiler, name);
    ck_assert_str_eq(advice_setting(target, "link"), name);
    ck_assert_str_eq(copy.units->path, unit->path);
    ck_assert_str_eq(copy.units->output, unit->output);
    ck_assert_uint_eq(copy.units->rules.count, COUNT(rules));
    for (const struct advice_rule *rule = rules; rule < rules + COUNT(rules); rule++) {
        const uint64_t *advice =
            map_find(&copy.units->rules,
                     rule->key ? rule->key
                               : advice_named_key(kinds[0], name, rule->function, rule->ordinal));
        ck_assert_msg(advice && *advice == (uint64_t)rule->advice, "a rule is lost:\n%s",
                      text.data);
    }
    advice_write(&again, &copy);
    ck_assert_str_eq(again.data, text.data);
    advice_free(&file);
    advice_free(&copy);
    buf_free(&text);
    buf_free(&again);
}

TEST(odd_names_read_back_as_they_were)
{
    for (const char *const *name = NAMES("plain", "two words", " edges ", "a@2", "#hash", "in",
                                         "end", "tab\t", "new\nline", "cr\r", "back\\slash",
                                         "\\x41", "0123456789abcdef", "\xff\x01", "\xc3\xa9");
         *name; name++)
        expect_round_trip(*name);
}

TEST(format_1_has_no_escapes_and_only_keys)
{
    struct advice_file file = parse("ccgym-advice 1\nmodule 00000000000000aa 1 2 3 a\\x41.c\n"
                                    "inline 1a514621d4128452 # f\ncall 22b7b609d3cc6975\nend\n",
                                    "/p");
    const struct advice_unit *unit = advice_find(&file, "/p/src/a\\x41.c", "", NULL);
    ck_assert_ptr_nonnull(unit);
    int32_t advice = -1;
    ck_assert_int_eq(advice_look_up(&unit->rules, (uint64_t[4]){0x1a514621d4128452}, &advice), 0);
    ck_assert_int_eq(advice, 1);
    ck_assert_int_eq(advice_look_up(&unit->rules,
                                    (uint64_t[4]){0x1a514621d4128452, 0x22b7b609d3cc6975}, &advice),
                     1);
    ck_assert_int_eq(advice, 0);
    advice_free(&file);
}

TEST(a_bad_file_is_told_its_line)
{
    static const char *const cases[][2] = {
        {"hello\n", "1: this is not an advice file"},
        {"ccgym-advice 3\nend\n", "1: it has format 3"},
        {"ccgym-advice 2\nunit a.c\n", "2: it is cut short"},
        {"ccgym-advice 2\ninline f\nend\n", "2: a rule needs a unit"},
        {"ccgym-advice 2\nunit a.c\ninline f@0 in g\nend\n", "3: a rule needs"},
        {"ccgym-advice 2\nunit a.c\nlever nope\nend\n", "3: this ccgym has no lever"},
        {"ccgym-advice 2\nunit a.c\n<<<<<<< HEAD\nend\n", "merge conflict"},
        {"ccgym-advice 1\nmodule 00000000000000aa 1 2 3 a.c\ninline f\nend\n", "16 hex digits"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct advice_file file;
        struct err err;
        ck_assert(!advice_parse(&file, cases[i][0], strlen(cases[i][0]), &err));
        ASSERT_HAS(err.text, cases[i][1]);
        advice_free(&file);
    }
}

static ptrdiff_t find(const struct advice_file *file, const char *path, const char *output)
{
    const struct advice_unit *unit = advice_find(file, path, output, NULL);
    return unit ? unit - file->units : -1;
}

TEST(sources_of_one_name_are_told_apart_wherever_the_checkout_is)
{
    for (const char *const *dir = NAMES("/origin/me/app", "/builds/17"); *dir; dir++) {
        struct advice_file file =
            parse("ccgym-advice 2\nunit tool/main.c\nunit main.c\nunit lib/tool/main.c\nend", *dir);
        for (size_t i = 0; i < file.unit_count; i++) {
            char *path = mem_format("%s/%s", *dir, file.units[i].path);
            ck_assert_str_eq(advice_place(&file, path), file.units[i].path);
            ck_assert_int_eq(find(&file, path, ""), (ptrdiff_t)i);
            free(path);
        }
        ck_assert_int_eq(find(&file, "/elsewhere/lib/tool/main.c", ""), 2);
        ck_assert_int_eq(find(&file, "/elsewhere/tool/main.c", ""), 0);
        ck_assert_int_eq(find(&file, "/elsewhere/domain.c", ""), -1);
        advice_free(&file);
    }
}

TEST(one_source_compiled_twice_goes_by_its_output)
{
    struct advice_file file =
        parse("ccgym-advice 2\nunit a.c\noutput static/a.o\nunit a.c\noutput pic/a.o\nend", "/p");
    ck_assert_int_eq(find(&file, "/p/a.c", "/p/build/static/a.o"), 0);
    ck_assert_int_eq(find(&file, "/p/a.c", "/p/build/pic/a.o"), 1);
    advice_free(&file);
}

TEST(without_paths_a_module_goes_by_its_size)
{
    struct advice_file file = parse("ccgym-advice 1\nmodule 0000000000000001 10 20 1 main.c\n"
                                    "module 0000000000000002 100 200 1 main.c\nend",
                                    "/p");
    ck_assert_ptr_eq(advice_find(&file, "/p/x/main.c", "", &(struct advice_mark){3, 95, 210}),
                     &file.units[1]);
    ck_assert_ptr_eq(advice_find(&file, "/p/x/main.c", "", &(struct advice_mark){1, 95, 210}),
                     &file.units[0]);
    ck_assert_ptr_null(advice_find(&file, "/p/x/main.c", "", &(struct advice_mark){3, 900, 2000}));
    advice_free(&file);
}

struct keyed {
    struct advice_keys keys;
    struct advice_mark mark;
};

static struct keyed key(const char *const *features, const int64_t *values)
{
    struct log_header header = {0};
    for (; *features; features++)
        log_header_add(&header,
                       &(struct ccgym_tensor){*features, CCGYM_INT64, 1, &(int64_t){1}, 1});
    const struct ccgym_episode episode = {.features = header.features,
                                          .feature_count = header.feature_count};
    struct advice_keyer keyer = advice_keyer_for(kinds[0], &episode);
    const struct keyed keyed = {
        advice_keys_of(&keyer, &(struct ccgym_decision){.observation = values, .subject = ""}),
        advice_mark_of(&keyer, values)};
    advice_keyer_free(&keyer);
    log_header_free(&header);
    return keyed;
}

TEST(an_unknown_feature_changes_no_key)
{
    struct keyed known = key(NAMES("cost_estimate", "callee_users"), (int64_t[]){5, 2});
    struct keyed more = key(NAMES("novel", "cost_estimate", "callee_users"), (int64_t[]){9, 5, 2});
    struct keyed other = key(NAMES("cost_estimate", "callee_users"), (int64_t[]){5, 3});
    ck_assert_uint_eq(more.mark.first, known.mark.first);
    for (int level = 0; level < ADVICE_LEVELS; level++) {
        uint64_t wanted = known.keys.by_features[level];
        ck_assert_uint_eq(more.keys.by_features[level], wanted);
        ck_assert_int_eq(other.keys.by_features[level] == wanted, level < ADVICE_LEVELS - 1);
    }
}
