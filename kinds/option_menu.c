#include "kinds/option_menu.h"

/* clang-format off */
#define LLVM_IR (STAGE_CLANG | STAGE_CLANG_LINK), FOR_LLVM
#define LLVM_CODE (STAGE_CLANG_CODE | STAGE_CLANG_LINK), FOR_LLVM
#define GCC STAGE_GCC, FOR_DRIVER
#define GCC_CODE STAGE_GCC_CODE, FOR_DRIVER
#define GCC_OFF(flag) "gcc-" flag, GCC, "-f" flag "|-fno-" flag, {{"off", "-fno-" flag}}
#define GCC_ON(flag) "gcc-" flag, GCC, "-f" flag "|-fno-" flag, {{"on", "-f" flag}}
#define INLINING_FLAGS "-finline*|-fno-inline*"
#define GCC_INLINING(flag) "gcc-" flag, GCC, "-f" flag "|-fno-" flag "|" INLINING_FLAGS, {{"off", "-fno-" flag}}, true, .risk = RISK_SWEEPING
#define GCC_PARAM(name, value) {#value, "--param=" name "=" #value}

const struct option option_menu[] = {
    /* LLVM's stock pipelines. That of a compile does not lower what sanitizers, whole-program
     * vtables and profiling leave for the link, and it vectorises and unrolls whatever the flags. */
    {"link-pipeline", STAGE_LLD, FOR_LINKER,
     "*newpm-passes*|-fsanitize=*|*whole-program-v*|*virtual-function-elim*|*cs-profile*|*lto-O*|"
     "-f*vectorize|-f*unroll-loops|-Ofast|-ffast-math",
     {{"Oz", "--lto-newpm-passes=default<Oz>"}}, .risk = RISK_SWEEPING},
    /* A stock level of the code generator. */
    {"link-codegen", STAGE_LLD, FOR_LINKER, "*lto-CGO*", {{"O1", "--lto-CGO1"}}, .first_llvm = 17},
    /* The outliner is only turned off. It must not be run again: on Thumb, a second round puts calls
     * into the first round's functions without saving their return address. */
    {"link-outliner", STAGE_LLD, FOR_LLVM, "*outline*", {{"never", "-enable-machine-outliner=never"}}},
    /* A string literal may share its bytes with the end of another, as C and C++ allow. */
    {"link-strings", STAGE_LLD, FOR_LINKER, "-O*", {{"share-tails", "-O2"}}, .changes_no_code = true},
    /* Another order of a function's blocks. */
    {"link-layout", STAGE_LLD, FOR_LLVM, "*ext-tsp*", {{"for-size", "-apply-ext-tsp-for-size"}},
     .first_llvm = 20},

    /* Instructions stay in their loop. */
    {"machine-licm", LLVM_CODE, "*machine-licm*", {{"off", "-disable-machine-licm"}}},
    /* A value is computed again. */
    {"machine-cse", LLVM_CODE, "*machine-cse*", {{"off", "-disable-machine-cse"}}},
    /* Instructions stay in their block. */
    {"machine-sink", LLVM_CODE, "*machine-sink*", {{"off", "-disable-machine-sink"}}},
    /* Blocks keep their order. */
    {"block-placement", LLVM_CODE, "*block-placement*", {{"off", "-disable-block-placement"}}},
    /* A loop keeps its own counters. */
    {"loop-reduce", LLVM_CODE, "*lsr*", {{"off", "-disable-lsr"}}},
    /* A constant is made where it is used. */
    {"consthoist", LLVM_CODE, "*constant-hoisting*", {{"off", "-disable-constant-hoisting"}}},
    /* Instructions keep their order. */
    {"misched", LLVM_CODE, "*misched*", {{"off", "-enable-misched=false"}}},
    /* The prologue stays at the entry. */
    {"shrink-wrap", LLVM_CODE, "*shrink-wrap*", {{"off", "-enable-shrink-wrap=false"}}},
    /* Shorter runs of equal instructions are shared. */
    {"tail-merge-size", LLVM_CODE, "*tail-merge*", {{"1", "-tail-merge-size=1"}}},
    /* Small switches use branches. Larger ones have a table only if they had one. */
    {"jump-table-entries", LLVM_CODE, "*jump-table*", {{"8", "-min-jump-table-entries=8"}}},
    /* Another choice among free registers. */
    {"local-assignment", LLVM_CODE, "*local-assignment*",
     {{"reverse", "-greedy-reverse-local-assignment"}}},
    /* Another place for a spill. */
    {"split-spill-mode", LLVM_CODE, "*split-spill-mode*", {{"size", "-split-spill-mode=size"}}},
    /* A value is computed again on the paths that lack it. */
    {"pre", LLVM_IR, "*enable-pre*", {{"off", "-enable-pre=false"}}},
    /* The same for a load. */
    {"load-pre", LLVM_IR, "*load-pre*", {{"off", "-enable-load-pre=false"}}},
    /* No block is copied to spare a branch. */
    {"jump-threading", LLVM_IR, "*jump-threading*", {{"0", "-jump-threading-threshold=0"}}},
    /* A select would stay a branch. */
    {"phi-folding", .values = {{"0"}}, .risk = RISK_RETIRED},
    /* A loop's stores stay in it. */
    {"licm-promotion", LLVM_IR, "*licm-promotion*", {{"off", "-disable-licm-promotion"}}},
    /* A loop's test is not copied. */
    {"loop-rotation", LLVM_IR, "*rotation-max-header*", {{"0", "-rotation-max-header-size=0"}}},
    /* A loop's result comes from the loop, and not from a formula. */
    {"exit-values", LLVM_IR, "*replexitval*", {{"never", "-replexitval=never"}}},
    /* Instructions stay in their block. */
    {"code-sinking", LLVM_IR, "*code-sinking*", {{"off", "-instcombine-code-sinking=false"}}},
    /* Another limit on what is inlined by choice. */
    {"inline-threshold", LLVM_IR, "*inline*-threshold*|" INLINING_FLAGS,
     {{"0", "-inline-threshold=0"}, {"25", "-inline-threshold=25"}}, true, .risk = RISK_SWEEPING},

    /* The same code in one assembly file, where functions know each other's registers. */
    {"gcc-lto-partition", STAGE_GCC_LINK, FOR_DRIVER, "*lto-*partition*|-flto-incremental*",
     {{"one", "-flto-partition=one"}}, true},
    /* gcc 12's trusts the body of a weak function, which another file may replace. */
    {"gcc-ipa-pta", .values = {{"on"}}, .risk = RISK_RETIRED},
    /* Another choice of variables that share a register. */
    {GCC_OFF("tree-coalesce-vars")},
    /* Less leaves a loop where registers are scarce. */
    {GCC_ON("ira-loop-pressure")},
    /* More is hoisted where registers are scarce. */
    {GCC_OFF("ira-hoist-pressure")},
    /* The register allocator's other method. */
    {"gcc-ira-algorithm", GCC, "-fira-algorithm=*", {{"priority", "-fira-algorithm=priority"}}},
    /* Registers are allocated loop by loop, as -O2 does it for all loops but the smallest. */
    {"gcc-ira-region", GCC, "-fira-region=*", {{"all", "-fira-region=all"}}},
    /* A value that lives across a call avoids the registers that the call may change. */
    {GCC_OFF("caller-saves")},
    /* Equal blocks stay apart until later. */
    {GCC_OFF("tree-tail-merge")},
    /* Blocks are ordered as at -O2. */
    {"gcc-reorder-blocks", GCC, "-f*reorder-blocks*", {{"stc", "-freorder-blocks-algorithm=stc"}}},
    /* A select would stay a branch. */
    {"gcc-ssa-phiopt", .values = {{"off"}}, .risk = RISK_RETIRED},
    /* All branches count as equally likely. */
    {"gcc-guess-branch-probability", GCC, "-f*guess-branch-probability|-f*profile*",
     {{"off", "-fno-guess-branch-probability"}}, true},
    /* No block is copied to spare a branch. */
    {GCC_OFF("thread-jumps")},
    /* A value is computed again after a jump. */
    {GCC_OFF("cse-follow-jumps")},
    /* An expression is computed where it was written. */
    {GCC_OFF("tree-ter")},
    /* Each branch computes its own value. */
    {GCC_OFF("code-hoisting")},
    /* A function is not split for inlining. */
    {GCC_INLINING("partial-inlining")},
    /* A call stays a call, unless its function says inline. */
    {GCC_INLINING("inline-small-functions")},
    /* A private function keeps its parameters. */
    {GCC_OFF("ipa-sra"), true},
    /* Another guess at the size of a prologue, which sways inlining. */
    {"gcc-uninlined-function-insns", GCC, "*uninlined-function-insns=*|" INLINING_FLAGS,
     {GCC_PARAM("uninlined-function-insns", 10), GCC_PARAM("uninlined-function-insns", 5)}, true,
     .risk = RISK_SWEEPING},
    /* Slightly larger functions are inlined. */
    {"gcc-max-inline-insns-size", GCC, "*max-inline-insns-size=*|" INLINING_FLAGS,
     {GCC_PARAM("max-inline-insns-size", 4)}, true, .risk = RISK_SWEEPING},
    /* Small switches use branches. It has no effect where tables are turned off. */
    {"gcc-case-values-threshold", GCC, "*case-values-threshold=*|-fjump-tables",
     {GCC_PARAM("case-values-threshold", 16)}, true},
    /* Sparse switches use branches. */
    {"gcc-jump-table-ratio", GCC, "*jump-table-max-growth-ratio-for-size=*|-fjump-tables",
     {GCC_PARAM("jump-table-max-growth-ratio-for-size", 100)}, true},
    /* Equal instructions are shared among more of the branches that meet at one place. */
    {"gcc-max-crossjump-edges", GCC, "*max-crossjump-edges=*", {GCC_PARAM("max-crossjump-edges", 1000)}},
    /* A branch is spared only where no statement has to be copied for it. */
    {"gcc-jump-thread-copies", GCC, "*max-jump-thread-duplication-stmts=*",
     {GCC_PARAM("max-jump-thread-duplication-stmts", 0)}},
    /* Statements also sink to blocks that are just as likely. */
    {"gcc-sink-frequency", GCC, "*sink-frequency-threshold=*", {GCC_PARAM("sink-frequency-threshold", 100)}},
    /* gcc assumes less about pointers. */
    {GCC_OFF("strict-aliasing"), true},
    /* A function gains a frame pointer, with which its unwind table may be shorter. */
    {"gcc-frame-pointer", GCC, "-f*omit-frame-pointer|-m*omit-leaf-frame-pointer|-ffixed-*",
     {{"keep", "-fno-omit-frame-pointer"}}, .risk = RISK_FRAME},
    /* Instructions are also ordered before they get registers, as -O2 does on Arm and not on x86. */
    {GCC_ON("schedule-insns"), .needs = "-mlittle-endian"},

    /* A target's own. These two save and restore registers in a helper from libgcc. */
    {"gcc-call-prologues", GCC_CODE, "-m*call-prologues", {{"on", "-mcall-prologues"}}, .risk = RISK_TAIL_CALL},
    {"gcc-save-restore", GCC_CODE, "-m*save-restore", {{"on", "-msave-restore"}}, .risk = RISK_TAIL_CALL},
    /* AVR's linker shortens calls and jumps. */
    {"gcc-relax", STAGE_GCC_LINK, FOR_DRIVER, "-m*relax|-*-relax", {{"on", "-mrelax"}}, true,
     .risk = RISK_SWEEPING, .needs = "-mcall-prologues"},
    /* AVR's register X is used only as the hardware can use it. */
    {"gcc-strict-x", GCC_CODE, "-m*strict-X", {{"on", "-mstrict-X"}}},
    /* A function on AVR makes room for its calls' arguments once, in its frame. */
    {"gcc-accumulate-args", GCC_CODE, "-m*accumulate-args", {{"on", "-maccumulate-args"}}, .risk = RISK_FRAME},
    /* A wide value stays in neighbouring registers. */
    {GCC_OFF("split-wide-types"), .needs = "-mcall-prologues"},
    /* RISC-V gets no new base register for the sake of short loads and stores. */
    {"gcc-shorten-memrefs", GCC_CODE, "-m*shorten-memrefs", {{"off", "-mno-shorten-memrefs"}}},
    /* RISC-V's instructions are weighed by their size, and not for a processor. */
    {"gcc-tune", GCC_CODE, "-mtune=*|-mcpu=*", {{"size", "-mtune=size"}}, .needs = "-msave-restore"},
    /* On Arm, each variable is reached by its own address, and not from that of its neighbours. */
    {GCC_OFF("section-anchors"), .needs = "-mthumb"},
    {0},
};

/* A level also decides what is inlined. The sources see the macro that they saw before. */
#define GCC_LEVEL(name, others, ...) name, GCC, "-Ofast|" others, {__VA_ARGS__}, true, .risk = RISK_SWEEPING
#define LLVM_VALUE(name, value) {#value, "-" name "=" #value}

const struct option speed_menu[] = {
    {GCC_LEVEL("gcc-level", "-O[sz]", {"Os", "-Os", "-U__OPTIMIZE_SIZE__"}, {"O3", "-O3"})},
    {GCC_LEVEL("gcc-level-from-size", "-O|-O[1-9]", {"O2", "-O2", "-D__OPTIMIZE_SIZE__"},
               {"O3", "-O3", "-D__OPTIMIZE_SIZE__"})},
    {"gcc-unroll", GCC, "-f*unroll*-loops", {{"on", "-funroll-loops"}}, .risk = RISK_FRAME},
    {"gcc-vectorize", GCC, "-f*vectorize|-fvect-cost-model*|-Ofast|-f*-math*",
     {{"off", "-fno-tree-vectorize"}, {"more", "-fvect-cost-model=dynamic", "-ftree-vectorize"}},
     .risk = RISK_FRAME},
    {"gcc-align", GCC, "-f*align-*", {{"64", "-falign-functions=64", "-falign-loops=32"}}},
    /* Paths that are likely get blocks of their own. */
    {"gcc-layout", GCC, "-f*tracer", {{"tracer", "-ftracer"}}, .risk = RISK_FRAME},

    {"unroll", LLVM_IR, "-f*unroll-loops|-unroll-*",
     {{"less", "-unroll-max-count=1"}, {"more", "-unroll-runtime", "-unroll-partial-threshold=200"}},
     .risk = RISK_FRAME},
    {"vectorize", LLVM_IR, "-f*vectorize|*force-vector*|*slp-threshold*|-Ofast|-f*-math*",
     {{"less", "-force-vector-interleave=1", "-slp-threshold=1000"}, {"more", "-vectorizer-maximize-bandwidth"}},
     .risk = RISK_FRAME},
    /* A loop is copied for each outcome of a test that it does not change. */
    {"unswitch", LLVM_IR, "*unswitch*", {{"on", "-enable-nontrivial-unswitch"}}, .risk = RISK_FRAME},
    {"inline-more", LLVM_IR, "*inline*-threshold*|" INLINING_FLAGS,
     {LLVM_VALUE("inline-threshold", 500)}, true, .risk = RISK_SWEEPING},
    {"align", LLVM_CODE, "-f*align-*|-align-all*",
     {{"functions", "-align-all-functions=6"}, {"blocks", "-align-all-nofallthru-blocks=4"}}},
    /* Another order of a function's blocks, or copies of short ones that spare a jump. */
    {"layout", LLVM_CODE, "*ext-tsp*|*tail-dup*",
     {{"ext-tsp", "-enable-ext-tsp-block-placement"}, {"copies", "-tail-dup-placement-threshold=6"}}},
    {0},
};
/* clang-format on */
