/* The config, from text to values or to an error. */
#include "daemon/config/config.h"
#include "daemon/config/environment.h"
#include "daemon/config/parse.h"
#include "kinds/kind.h"
#include "tests/unit/unit.h"

static struct config *parse(const char *text, struct err *err)
{
    const struct settings settings = {.config = "/etc/c.yaml", .most_config_depth = 32};
    return config_parse(text, strlen(text), &settings, err);
}

static void assert_refused(const char *text, const char *cause)
{
    struct err err;
    ck_assert_msg(!parse(text, &err), "accepted: %s", text);
    ASSERT_HAS(err.text, cause);
}

TEST(every_way_of_writing_it_means_the_same)
{
    static const char *const spellings[] = {
        "environments:\n  e:\n    kind: llvm-evict\n    isolate: true\n    policy:\n"
        "      name: p\n      file: \xc3\xa9.lua\n      seed: 7\n",
        "\xef\xbb\xbf# note\r\nenvironments:\r\n  e:\r\n    kind: llvm-evict # note\r\n"
        "    isolate: yes\r\n    policy: {name: 'p', file: \"\\u00e9.lua\", seed: 0x7}\r\n",
        "---\n{environments: {e: {kind: llvm-evict, policy: {name: 'p:./\xc3\xa9.lua', seed: 7, "
        "isolate: True}}}}\n...\n",
        "x-a: &a {kind: llvm-inline, isolate: ON}\nx-b: &b {name: p, seed: 7}\nenvironments:\n"
        "  e: {<<: *a, kind: llvm-evict, policy: {<<: [*b, {seed: 1}], file: \xc3\xa9.lua}}\n",
    };
    for (size_t i = 0; i < COUNT(spellings); i++) {
        struct err err;
        struct config *config = parse(spellings[i], &err);
        ck_assert_msg(config, "%s", err.text);
        const struct environment *environment = &config->environments[0];
        ck_assert_str_eq(environment->kind->name, "llvm-evict");
        ck_assert_str_eq(environment->spec.name, "p");
        ck_assert_str_eq(environment_file(environment), "/etc/\xc3\xa9.lua");
        ck_assert_uint_eq(environment->spec.seed, 7);
        ck_assert(environment->spec.isolation == ISOLATE_ALWAYS);
        config_free(config);
    }
}

TEST(a_mistake_gets_file_line_column_and_a_way_out)
{
    assert_refused("environments:\n  small:\n    polcy: x\n",
                   "/etc/c.yaml:3:5: unknown key \"polcy\" in environment \"small\" "
                   "(did you mean \"policy\"?)");
    assert_refused("dir: a\ndir: b\n", ":2:1: duplicate key \"dir\" (it is on line 1 too");
    assert_refused("limits: {jobs: 10s}", ":1:16: \"jobs\" must be a whole number, not \"10s\"");
    assert_refused("environments: {e: {kind: llvm-inline, isolate: flase}}", "true or false");
    assert_refused("environments: {e: {kind: inline}}", "llvm-inline");
    assert_refused("environments: {e: {}}", ":1:16: environment \"e\" needs a \"kind\"");
    assert_refused("jobs: [{environment: llvm-inlin}]", "did you mean \"llvm-inline\"");
    assert_refused("jobs: [{environment: [llvm-evict, llvm-evict]}]", "one of each kind");
    assert_refused("jobs:\n  - match: {source: *.c}\n", "put quotes around");
    assert_refused("jobs: [{match: {source: }, environment: []}]", "\"source\" is empty");
    assert_refused("limits:\n\tjobs: 1\n", "indent with spaces");
    assert_refused("dir: a\n---\ndir: b\n", ":3:1: a second document");
    assert_refused("dir: \xff\n", "save the file as UTF-8");
}

TEST(aliases_can_neither_cycle_nor_explode)
{
    struct buf text = {0};
    assert_refused("x-a: &a [*a]", "no anchor &a ends before this alias");
    buf_puts(&text, "x-0: &a0 [1, 1]\n");
    for (int i = 1; i < 25; i++)
        buf_printf(&text, "x-%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    assert_refused(text.data, "with aliases expanded");
    buf_free(&text);
}

TEST(quantities_take_units)
{
    struct err err;
    struct config *config = parse("limits: {header_size: 1.5 MiB, stall: 2m, jobs: 1_000}", &err);
    ck_assert_msg(config, "%s", err.text);
    ck_assert_uint_eq(config->stream_limits.header_size, 3 << 19);
    ck_assert_uint_eq(config->stall_ms, 120000);
    ck_assert_uint_eq(config->most_jobs, 1000);
    config_free(config);
}
