#include "driver/compiler/capability.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "driver/compiler/advise.h"
#include "driver/compiler/compile.h"
#include "driver/compiler/plugin.h"
#include "driver/records/log_file.h"
#include "driver/system/cache.h"
#include "driver/system/process.h"

#include <fcntl.h>

enum { TIMEOUT_MS = 60000 };

/* A finding is text: the verdict on one line, and then what the compiler said. */
#define SILENT "silent\n"
#define ASKS "asks\n"
#define MISPLACES_DEFAULT "asks, and misplaces the default\n"

/* The sample's callee has a loop, so a count of blocks below 2 is something else. */
static void judge_step(void *verdict, const struct log_step *step)
{
    const struct ccgym_tensor *blocks = log_header_find(step->header, "callee_basic_block_count");
    if (strcmp(*(const char **)verdict, ASKS) != 0)
        *(const char **)verdict =
            blocks && ccgym_value(blocks, step->tensors, 0) < 2 ? MISPLACES_DEFAULT : ASKS;
}

static bool put(const char *dir, const char *name, const void *bytes, size_t size, struct err *err)
{
    bool ok = file_replace(file_in(dir, name).text, bytes, size, err);
    return ok;
}

/* Plain files stand in for the pair, so no daemon is needed. False if the machine got in the way.
 */
static bool try_sample(const struct family *family, char *const *head, const char *plugin,
                       const char *dir, struct buf *finding)
{
    static const char refusals[4096];
    struct strv argv = {0};
    struct compile compile;
    struct advised advised = {0};
    struct buf said = {0};
    struct err err = {""}, ignored;
    char *base = file_resolve(dir, "pair"), *log = mem_format("%s.out", base);
    strv_extend(&argv, head);
    strv_extend(&argv, (char *const *)family->sample.args);
    strv_adopt(&argv, file_resolve(dir, family->sample.name));
    strv_add(&argv, "-o");
    strv_adopt(&argv, file_resolve(dir, "out"));
    compile_read_as(&compile, family, argv.items, NULL);
    compile.compiler.plugin = mem_string(plugin);
    bool is_ready =
        put(dir, family->sample.name, family->sample.text, strlen(family->sample.text), &err) &&
        put(dir, "pair.in", refusals, sizeof refusals, &err) && put(dir, "pair.out", "", 0, &err) &&
        compile_advise(&compile, &(struct hookup){kinds[0], base}, 1, &advised, &err);
    struct process_setup setup = advised_setup(&advised);
    setup.own_group = true;
    const char *verdict = SILENT;
    if (is_ready && process_run(setup, TIMEOUT_MS, &said, &err))
        log_file_read(log, &(struct log_visitor){.step = judge_step}, &verdict, &ignored);
    buf_printf(finding, "%s%s", verdict, buf_text(&said));
    advised_free(&advised);
    compile_free(&compile);
    strv_free(&argv);
    buf_free(&said);
    free(base);
    free(log);
    return is_ready && !process_blames_machine(err.text);
}

/* Which file applies depends on the target, and files come and go while the compiler stays. */
static bool names_config_dir(const char *line)
{
    bool found = false;
    for (const char *const *label = NAMES("InstalledDir: ", "System configuration file directory: ",
                                          "User configuration file directory: ");
         !found && *label; label++) {
        struct strv names = {0};
        if (text_starts(line, *label))
            file_list(AT_FDCWD, line + strlen(*label), &names);
        for (size_t i = 0; i < names.count; i++)
            found |= text_ends(names.items[i], ".cfg");
        strv_free(&names);
    }
    return found;
}

static void take_finding(struct compiler *compiler, char *finding)
{
    static const char frontend[] = "clang -cc1 version ";
    compiler->asks |= !text_starts(finding, SILENT);
    compiler->is_untried = text_starts(finding, SILENT);
    compiler->misplaces_default = text_starts(finding, MISPLACES_DEFAULT);
    for (char *line; (line = text_next_line(&finding));) {
        compiler->has_config |= names_config_dir(line);
        if (!compiler->llvm && text_starts(line, frontend))
            compiler->llvm = (unsigned)strtoul(line + strlen(frontend), NULL, 10);
    }
}

/* `is_expected` is whether it should ask, going by its version. */
static void find(const struct family *family, char *const *head, const char *plugin,
                 uint64_t identity, bool is_expected, struct buf *finding)
{
    if (cache_get("capabilities", identity, finding))
        return;
    char *dir = file_make_temp_dir(&(struct err){""});
    /* A wrapper may work from some folders only. */
    if (dir && try_sample(family, head, plugin, dir, finding) &&
        !(is_expected && text_starts(finding->data, SILENT)))
        cache_put("capabilities", identity, finding->data, finding->size);
    if (dir)
        file_remove(AT_FDCWD, dir);
    free(dir);
}

/* A vendor's build of the same release may have been changed, or may export nothing. */
static void find_plugin(struct compiler *compiler, const struct family *family, char *const *head,
                        uint64_t identity)
{
    struct buf finding = {0};
    compiler->plugin = plugin_for(compiler->llvm, compiler->llvm_minor);
    if (!compiler->plugin || !family->sample.name)
        return;
    if (!compiler->is_untried)
        find(family, head, compiler->plugin,
             hash_text(identity + file_stamp(compiler->plugin), compiler->plugin), false, &finding);
    if (!text_starts(buf_text(&finding), ASKS))
        mem_replace(&compiler->plugin, NULL);
    buf_free(&finding);
}

void capability_find(struct compiler *compiler, const struct family *family, char *const *head,
                     uint64_t identity)
{
    struct buf finding = {0};
    /* A cross compiler may fail on the sample for want of a flag. It is still given a job. */
    compiler->asks = compiler->llvm >= FIRST_INTERACTIVE_LLVM;
    compiler->misplaces_default = compiler->llvm < FIRST_LLVM_WITH_DEFAULT;
    compiler->is_untried = family->sample.name;
    if (family->sample.name)
        find(family, head, NULL, identity, compiler->asks, &finding);
    if (finding.size)
        take_finding(compiler, finding.data);
    if (family->askers & ASKER_PLUGIN)
        find_plugin(compiler, family, head, identity);
    buf_free(&finding);
}
