#include "tests/unit/made_up.h"

#include "tuner/objective/size.h"

static struct step step_of(const struct program *program, size_t index)
{
    const struct made_up_call *call = &program->calls[index];
    const struct kind *kind = kind_named("llvm-inline");
    uint32_t ordinal = 0;
    for (const struct made_up_call *other = program->calls; other <= call; other++)
        ordinal += !strcmp(other->caller, call->caller) && !strcmp(other->callee, call->callee);
    return (struct step){kind,
                         intern(call->caller),
                         intern(call->callee),
                         {advice_named_key(kind, call->callee, NULL, 0),
                          advice_named_key(kind, call->callee, call->caller, 0),
                          advice_named_key(kind, call->callee, call->caller, ordinal)},
                         .ordinal = ordinal,
                         .advice = call->by_default,
                         .by_default = call->by_default,
                         .level = -1,
                         .by_name = true};
}

static struct function *emit(struct snapshot *snapshot, const char *name, int bytes)
{
    struct function *function = snapshot_function(snapshot, name);
    function->weight.code += function->is_emitted ? 0 : bytes;
    function->is_emitted = true;
    return function;
}

static struct snapshot *finish(const struct program *program, struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < snapshot->step_count; i++) {
        const struct made_up_call *call = &program->calls[i];
        bool inlines = snapshot->steps[i].advice;
        emit(snapshot, call->caller, 100)->weight.code +=
            inlines ? call->inlined_bytes : CALL_BYTES;
        emit(snapshot, call->caller, 0)->weight.data += !inlines;
        if (!inlines)
            emit(snapshot, call->callee, call->callee_bytes);
    }
    if (program->clash && (made_up_inlined(snapshot) & program->clash) == program->clash)
        emit(snapshot, "clash", program->clash_bytes);
    for (struct function *one = snapshot->functions;
         one < snapshot->functions + snapshot->function_count; one++) {
        snapshot->object.own.code += one->weight.code;
        one->code = (uint64_t)(one->weight.code << 8 | one->weight.data);
    }
    snapshot->is_real = true;
    snapshot->millis = 1;
    snapshot_settle(snapshot);
    return snapshot;
}

struct snapshot *made_up_compile(const struct program *program, const struct map *rules)
{
    struct snapshot *snapshot = snapshot_new();
    for (size_t i = 0; program->calls[i].caller; i++) {
        struct step step = step_of(program, i);
        step.level = advice_look_up(rules, step.keys, &step.advice);
        snapshot_add_step(snapshot, &step);
    }
    return finish(program, snapshot);
}

struct snapshot *made_up_choose(const struct program *program, unsigned inlined)
{
    struct snapshot *snapshot = snapshot_new();
    for (size_t i = 0; program->calls[i].caller; i++) {
        struct step step = step_of(program, i);
        step.advice = (int32_t)(inlined >> i & 1);
        snapshot_add_step(snapshot, &step);
    }
    return finish(program, snapshot);
}

unsigned made_up_inlined(const struct snapshot *snapshot)
{
    unsigned inlined = 0;
    for (uint32_t i = 0; i < snapshot->step_count; i++)
        inlined |= (unsigned)snapshot->steps[i].advice << i;
    return inlined;
}

struct prices *made_up_prices(void)
{
    static struct size_objective size;
    static struct prices prices = {&size.objective};
    size = size_objective((struct weighting){0});
    return &prices;
}
