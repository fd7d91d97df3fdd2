#include "driver/compiler/site.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/list.h"
#include "base/text.h"
#include "driver/compiler/gcc.h"
#include "driver/compiler/gcc_profile.h"
#include "driver/compiler/lto_inputs.h"
#include "driver/system/cache.h"
#include "driver/system/elf.h"
#include "driver/system/signals.h"

#include <fcntl.h>
#include <unistd.h>

enum { TRY_TIMEOUT_MS = 60000, SURVEY_TIMEOUT_MS = 24 * 3600 * 1000 };

struct attempts {
    struct strv command; /* that checks an empty source */
    bool is_for_llvm, is_in_doubt;
    struct strv taken;
};

static bool accepts(struct attempts *attempts, char *const *options, size_t count)
{
    struct strv argv = {0};
    struct buf said = {0};
    struct err err = {""};
    strv_extend(&argv, attempts->command.items);
    for (size_t i = 0; i < count; i++)
        strv_extend(&argv, (char *const *)NAMES("-mllvm", options[i]) + !attempts->is_for_llvm);
    bool ok = process_run((struct process_setup){.argv = argv.items}, TRY_TIMEOUT_MS, &said, &err);
    attempts->is_in_doubt |= process_blames_machine(err.text);
    strv_free(&argv);
    buf_free(&said);
    return ok;
}

/* Most compilers have most options, so it halves a list only if that is refused. */
static void try_options(struct attempts *attempts, char *const *options, size_t count)
{
    if (accepts(attempts, options, count)) {
        for (size_t i = 0; i < count; i++)
            strv_add(&attempts->taken, options[i]);
    } else if (count > 1) {
        try_options(attempts, options, count / 2);
        try_options(attempts, options + count / 2, count - count / 2);
    }
}

/* A cross compiler may not start without its target. */
static struct strv empty_check(const struct compile *compile)
{
    struct strv argv = {0};
    strv_add(&argv, compile->compiler.path);
    for (size_t i = 1; i < compile->words.count; i++)
        if (i < compile->head || !strcmp(compile->words.items[i - 1], "-target") ||
            !fnmatch("-@(cc1|target|-target=*|mcpu=*|march=*|mthumb|mfloat-abi=*|mfpu=*|mabi=*)",
                     compile->words.items[i], FNM_EXTMATCH))
            strv_add(&argv, compile->words.items[i]);
    STRV_ADD(&argv, "-O2", "-fsyntax-only", "-x", "c", "/dev/null");
    return argv;
}

static void sift(const struct site *site, struct strv *options)
{
    const struct compile *compile = OWNER(site, struct compile_site, site)->compile;
    struct attempts attempts = {empty_check(compile), !compile->compiler.gcc};
    struct buf packed = {0};
    strv_pack(&attempts.command, &packed);
    strv_pack(options, &packed);
    uint64_t key = hash_bytes(compile->compiler.identity, packed.data, packed.size);
    buf_clear(&packed);
    if (cache_get("options", key, &packed)) {
        strv_unpack(&attempts.taken, packed.data, packed.size);
    } else if (accepts(&attempts, NULL, 0)) {
        try_options(&attempts, options->items, options->count);
        strv_pack(&attempts.taken, &packed);
        if (!attempts.is_in_doubt)
            cache_put("options", key, packed.data, packed.size);
    }
    strv_free(options);
    *options = attempts.taken;
    strv_free(&attempts.command);
    buf_free(&packed);
}

static void read_sizes(struct call_graph *graph, const char *path)
{
    struct buf bytes = {0};
    struct elf elf;
    file_read(path, SIZE_MAX / 2, &bytes, &(struct err){""});
    bool is_elf = elf_open(&elf, &bytes);
    for (size_t i = 1; is_elf && i < elf.symbol_count; i++) {
        struct elf_symbol symbol = elf_symbol(&elf, i);
        struct gcc_function *function = call_graph_find(graph, symbol.name);
        if (function && symbol.type == STT_FUNC)
            function->bytes += symbol.size;
    }
    elf_close(&elf);
    buf_free(&bytes);
}

/* Only a compile tells what gcc will call its copies of functions. A link that does not fit has
 * still told that. */
static bool compile_once(struct compile_site *site, const struct additions *additions,
                         const char *dir, struct err *err)
{
    const struct compile *compile = site->compile;
    struct strv words = words_for_link(&compile->words), argv = {0}, environment = {0};
    struct buf said = {0};
    struct path output = file_in(dir, "out");
    gcc_add_harmless(&argv, &words);
    strv_extend(&argv, additions->options.items);
    strv_extend(&environment, compile->environment);
    strv_add(&environment, "CCGYM_JOURNAL=");
    gcc_add_graph_options(&compile->compiler, dir, &argv, &environment);
    bool ok = !additions->gcc_profile ||
              gcc_add_profile(compile, additions->gcc_profile, dir, &argv, err);
    STRV_ADD(&argv, "-w", "-o", output.text);
    const struct process_setup setup = {argv.items,
                                        compile->compiler.path,
                                        compile->directory,
                                        environment.items,
                                        compile_open_input(compile, err),
                                        .own_group = true,
                                        .cancel = signals_open_requests()};
    ok = ok && setup.input >= 0 && process_run(setup, SURVEY_TIMEOUT_MS, &said, err);
    ok = call_graph_read(&site->graph, dir, &site->site.words, err) &&
         (ok || (site->graph.count && strstr(buf_text(&said), "ld returned")));
    read_sizes(&site->graph, output.text);
    if (setup.input > 0)
        close(setup.input);
    close(setup.cancel);
    strv_free(&words);
    strv_free(&argv);
    strv_free(&environment);
    buf_free(&said);
    return ok;
}

static const struct gcc_function *survey(struct site *asked, const struct additions *additions,
                                         size_t *count)
{
    struct compile_site *site = OWNER(asked, struct compile_site, site);
    const struct call_graph *graph = site->compile->functions;
    struct err err;
    call_graph_free(&site->graph);
    char *dir = graph ? NULL : file_make_temp_dir(&err);
    if (!graph && (!dir || !compile_once(site, additions, dir, &err))) {
        err_set(&site->failure, "cannot list its functions: %s", err.text);
        call_graph_free(&site->graph);
    }
    if (dir)
        file_remove(AT_FDCWD, dir);
    free(dir);
    graph = graph ? graph : &site->graph;
    *count = graph->count;
    return graph->functions;
}

/* A compile for LTO generates no code, so its source is looked at as if it were not one. */
static unsigned gcc_stages_at_risk(struct site *site)
{
    struct additions additions = {0};
    size_t count = 0;
    if (!site->links)
        strv_add(&additions.options, "-fno-lto");
    const struct gcc_function *function = survey(site, &additions, &count);
    while (count && risk_is_guarded(function->risk) && function->risk != RISK_SWEEPING)
        count--, function++;
    additions_free(&additions);
    return count ? STAGE_GCC : 0;
}

/* The plugin looks at the unoptimised code, and ends the command there. */
static unsigned llvm_stages_at_risk(const struct compile *given)
{
    struct compile compile = *given;
    struct strv words = given->reading.links && given->family->jobs ? words_for_link(&given->words)
                                                                    : (struct strv){0};
    struct strv argv = {0};
    struct advised advised = {0};
    struct buf said = {0};
    struct err err;
    char *dir = file_make_temp_dir(&err);
    gcc_add_harmless(&argv, words.count ? &words : &given->words);
    strv_add(&argv, "-o");
    strv_adopt(&argv, file_resolve(dir, "out"));
    compile.argv = argv.items;
    strv_extend(&advised.environment, given->environment);
    STRV_ADD(&advised.environment, "CCGYM_SURVEY=1", "CCGYM_JOURNAL=", "CCACHE_DISABLE=1");
    if (dir && compile.family->advise(&compile, &(struct additions){.needs_plugin = true}, &advised,
                                      &err)) {
        struct process_setup setup = advised_setup(&advised);
        setup.path = compile.compiler.path;
        setup.directory = compile.directory;
        setup.input = compile_open_input(given, &err);
        setup.own_group = true;
        setup.cancel = signals_open_requests();
        process_run(setup, SURVEY_TIMEOUT_MS, &said, &err);
        if (setup.input > 0)
            close(setup.input);
        close(setup.cancel);
    }
    unsigned stages = !dir || strstr(buf_text(&said), SURVEY_ANYTHING_AT_RISK)
                          ? STAGE_CLANG | STAGE_CLANG_CODE
                      : strstr(buf_text(&said), SURVEY_OPTIMISER_AT_RISK) ? STAGE_CLANG
                                                                          : 0;
    if (dir)
        file_remove(AT_FDCWD, dir);
    free(dir);
    buf_free(&said);
    advised_free(&advised);
    strv_free(&argv);
    strv_free(&words);
    return stages;
}

static unsigned stages_at_risk(struct site *asked)
{
    struct compile_site *site = OWNER(asked, struct compile_site, site);
    const struct compiler *compiler = &site->compile->compiler;
    if (!site->knows_risks)
        site->stages_at_risk = compiler->gcc      ? gcc_stages_at_risk(asked)
                               : compiler->plugin ? llvm_stages_at_risk(site->compile)
                                                  : 0;
    site->knows_risks = true;
    return site->stages_at_risk;
}

void site_open(struct compile_site *site, const struct compile *compile)
{
    const struct family *family = compile->family;
    struct strv all = words_for_link(&compile->words);
    *site = (struct compile_site){{family->stages ? family->stages(compile) : 0,
                                   compile->reading.links, gcc_takes_profile(compile), .sift = sift,
                                   .survey = survey, .stages_at_risk = stages_at_risk},
                                  .compile = compile};
    if (compile->user_flags)
        strv_extend(&all, compile->user_flags->items);
    if (site->site.stages & STAGE_GCC_LINK)
        lto_add_gcc_flags(&compile->words, compile->directory, &all);
    for (size_t i = 1; i < all.count; i++) {
        strv_add(&site->site.words, all.items[i]);
        /* The driver's own -O is not the linker's. */
        if (!family->jobs || !text_starts(all.items[i], "-O") ||
            !strcmp(all.items[i - 1], "-Xlinker"))
            strv_add(&site->site.link_words, all.items[i]);
    }
    strv_free(&all);
}

void site_close(struct compile_site *site)
{
    strv_free(&site->site.words);
    strv_free(&site->site.link_words);
    call_graph_free(&site->graph);
}
