/* usage: passes BITCODE ACTION...
 * What a step of Order-v0 does, through LLVM's C interface: it runs a pass and counts the
 * instructions. Prints the microseconds for a step, and the last count. Its first go is not timed.
 */
#include "base/clock.h"
#include "kinds/order_menu.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOR_FUNCTION(name, text) {"function(%.*s)", text},
#define FOR_MODULE(name, text) {"%.*s", text},
#define FOR_RETIRED(name) {name, ""},
static const char *const menu[][2] = {
    ORDER_MENU(FOR_FUNCTION, FOR_MODULE, FOR_MODULE, FOR_RETIRED)};

static long count_instructions(LLVMModuleRef module)
{
    long count = 0;
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
            for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i))
                count++;
    return count;
}

static LLVMTargetMachineRef machine_for(LLVMModuleRef module)
{
    LLVMTargetRef target;
    char *problem;
    if (LLVMGetTargetFromTriple(LLVMGetTarget(module), &target, &problem))
        exit(1);
    return LLVMCreateTargetMachine(target, LLVMGetTarget(module), "", "", LLVMCodeGenLevelDefault,
                                   LLVMRelocPIC, LLVMCodeModelDefault);
}

static long play(LLVMMemoryBufferRef bitcode, char **actions, uint64_t *nanos)
{
    LLVMModuleRef module;
    if (LLVMParseBitcodeInContext2(LLVMContextCreate(), bitcode, &module))
        exit(1);
    LLVMTargetMachineRef machine = machine_for(module);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    uint64_t started = clock_nanos();
    long count = 0;
    for (; *actions; actions++) {
        const char *const *row = menu[strtol(*actions, NULL, 10)];
        char text[200];
        snprintf(text, sizeof text, row[0], (int)strcspn(row[1], "|"), row[1]);
        if (LLVMRunPasses(module, text, machine, options))
            exit(1);
        count = count_instructions(module);
    }
    *nanos = clock_nanos() - started;
    return count;
}

int main(int count, char **args)
{
    LLVMMemoryBufferRef bitcode;
    char *problem;
    uint64_t nanos;
    if (count < 3 || LLVMInitializeNativeTarget() ||
        LLVMCreateMemoryBufferWithContentsOfFile(args[1], &bitcode, &problem))
        return 1;
    play(bitcode, args + 2, &nanos);
    long instructions = play(bitcode, args + 2, &nanos);
    printf("%f %ld\n", (double)nanos / 1e3 / (count - 2), instructions);
    return 0;
}
