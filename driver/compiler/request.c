#include "driver/compiler/request.h"

#include "base/file.h"
#include "base/text.h"
#include "driver/compiler/gcc.h"
#include "driver/compiler/identify.h"
#include "driver/compiler/lto.h"
#include "driver/compiler/plugin.h"

bool compile_check_link(struct compile *compile)
{
    if (compile->compiler.gcc)
        return compile->reading.is_lto;
    compile->has_lld = compile->reading.is_lto &&
                       (!compile->family->jobs || lto_check_linker(compile, &compile->link_lack));
    if (compile->reading.is_lto && !compile->compiler.plugin)
        plugin_explain_lack(&compile->compiler, &compile->link_lack);
    return compile->reading.is_lto && !*compile->link_lack.text;
}

bool compile_is_foreign(const struct compile *compile, const struct kind *kind)
{
    return compile->compiler.gcc ? kind->asker & (ASKER_ADVISOR | ASKER_PLUGIN)
                                 : kind->asker == ASKER_GCC && compile->family->version_flag;
}

bool compile_can_ask(const struct compile *compile, const struct kind *kind, struct err *lack)
{
    const struct compiler *compiler = &compile->compiler;
    bool is_misplaced = compile_is_foreign(compile, kind) && !compile->reading.only_links;
    bool links = compile->has_lld || compiler->gcc;
    unsigned askers = kind->asker & compile->family->askers & (links ? ~0U : ~(unsigned)ASKER_LINK);
    *lack->text = '\0';
    if (compile->reading.only_links)
        askers &= ASKER_PLUGIN | ASKER_LINK | ASKER_GCC;
    if (kind->is_only_for_corpus && !compile->module)
        err_set(lack, "%s can break a program, so it is only for the modules of a corpus",
                kind->name);
    else if (compile->reading.only_links && askers == ASKER_PLUGIN)
        *lack = compile->link_lack;
    else if (is_misplaced && !compiler->gcc)
        err_set(lack, "only gcc is asked about %s", kind->name);
    else if (is_misplaced || askers & ASKER_ADVISOR)
        compiler_can_ask(compiler, lack);
    else if (kind->asker == ASKER_PLUGIN && !askers && !compile->reading.only_links &&
             compile->family->version_flag)
        err_set(lack, "only clang and lld ask about %s", kind->name);
    else if (askers == ASKER_PLUGIN && !compiler->plugin)
        plugin_explain_lack(compiler, lack);
    else if (askers == ASKER_GCC && compiler->gcc < FIRST_GCC_WITH_GATES)
        err_set(lack, "%s needs gcc %d or later", kind->name, FIRST_GCC_WITH_GATES);
    else if (askers & (ASKER_LAUNCHER | ASKER_GCC) || (askers && compiler->gcc))
        compiler_takes_options(compiler, lack);
    return askers && !*lack->text;
}

static json_t *kinds_of(const struct compile *compile)
{
    json_t *reasons = json_object();
    struct err lack;
    for (const struct kind *const *kind = kinds; *kind; kind++)
        if (compile_can_ask(compile, *kind, &lack) || *lack.text)
            json_object_set_new(reasons, (*kind)->name,
                                compile_is_foreign(compile, *kind)
                                    ? json_pack("{so}", "alone", json_text(lack.text))
                                    : json_text(lack.text));
    return reasons;
}

bool compile_request(struct compile *compile, struct buf *out, struct err *err)
{
    if (!compile_identify(compile, err))
        return false;
    uint64_t agent = 0;
    const char *named = getenv("CCGYM_AGENT");
    if (named && *named && !text_to_count(named, &agent))
        err_set(&compile->obstacle, "CCGYM_AGENT must be an agent's number, not \"%s\"", named);
    char *directory = file_resolve(NULL, ".");
    compile_check_link(compile);
    json_t *reasons = kinds_of(compile);
    job_request_write(out, &(struct job_request){
                               .directory = directory,
                               .compiler = compile->compiler.path,
                               .compiler_version = compile->compiler.version,
                               .llvm = compiler_stream_version(&compile->compiler),
                               .command = compile->words,
                               .sources = compile->reading.sources,
                               .obstacle = *compile->obstacle.text ? compile->obstacle.text : NULL,
                               .same_names = compile->reading.same_path,
                               .output = (char *)compile->reading.output,
                               .module = (char *)compile->module,
                               .kinds = reasons,
                               .is_link = compile->reading.only_links,
                               .stages = compile_stages(compile),
                               .is_for_size = compile_is_for_size(compile),
                               .streams = compile->reading.is_lto && !compile->compiler.gcc
                                              ? lto_streams(&compile->words)
                                              : 1,
                               .is_generator = compile->family->askers & ASKER_HALIDE,
                               .is_strict = compile->is_strict,
                               .agent = agent,
                               .tag = getenv("CCGYM_TAG")});
    json_decref(reasons);
    free(directory);
    return true;
}
