/* The passes that llvm-order offers. A row's place is its action on every LLVM, so rows are only
 * ever appended. Each has a name, and its text for `opt -passes`. Where that differs between
 * versions, the first spelling that LLVM takes is used.
 *
 * A SETTING is no pass. It steers the code generator for one function, by an attribute, by one of
 * LLVM's options or by a shake, and only among choices that are all correct.
 *
 * These are left off for a history of miscompiles: newgvn, gvn-hoist, gvn-sink, dfa-jump-threading,
 * flattencfg, separate-const-offset-from-gep, irce, loop-flatten, loop-interchange, attributor,
 * partial-inliner, iroutliner, -enable-ipra and -enable-subreg-liveness. So are mergefunc, which
 * bears on the identity of addresses, and lower-constant-intrinsics, which run early weakens
 * _FORTIFY_SOURCE.
 *
 * A RETIRED row is never legal. branch-for-cmov turns selects into branches, and docs/guards.md has
 * the miscompiles of the others. */
#pragma once

/* clang-format off */
#define ORDER_MENU(FUNCTION, MODULE, SETTING, RETIRED) \
    FUNCTION("stop", "") \
    FUNCTION("instcombine", "instcombine<no-verify-fixpoint>|instcombine") \
    FUNCTION("simplifycfg", "simplifycfg") \
    FUNCTION("simplifycfg-hoist", "simplifycfg<hoist-common-insts>") \
    FUNCTION("simplifycfg-sink", "simplifycfg<sink-common-insts>") \
    FUNCTION("simplifycfg-switch", "simplifycfg<forward-switch-cond;switch-range-to-icmp;switch-to-lookup>") \
    FUNCTION("simplifycfg-loops", "simplifycfg<no-keep-loops>") \
    FUNCTION("simplifycfg-bonus", "simplifycfg<bonus-inst-threshold=4>") \
    FUNCTION("sroa", "sroa<modify-cfg>") \
    FUNCTION("mem2reg", "mem2reg") \
    FUNCTION("early-cse", "early-cse") \
    FUNCTION("early-cse-memssa", "early-cse<memssa>") \
    FUNCTION("gvn", "gvn") \
    FUNCTION("gvn-no-pre", "gvn<no-pre;no-load-pre>") \
    FUNCTION("instsimplify", "instsimplify") \
    FUNCTION("aggressive-instcombine", "aggressive-instcombine") \
    FUNCTION("jump-threading", "jump-threading") \
    FUNCTION("correlated-propagation", "correlated-propagation") \
    FUNCTION("constraint-elimination", "constraint-elimination") \
    FUNCTION("sccp", "sccp") \
    FUNCTION("reassociate", "reassociate") \
    RETIRED("nary-reassociate") \
    RETIRED("slsr") \
    FUNCTION("adce", "adce") \
    FUNCTION("bdce", "bdce") \
    FUNCTION("dce", "dce") \
    FUNCTION("dse", "dse") \
    FUNCTION("memcpyopt", "memcpyopt") \
    FUNCTION("mldst-motion", "mldst-motion<split-footer-bb>") \
    RETIRED("sink") \
    RETIRED("speculative-execution") \
    FUNCTION("tailcallelim", "tailcallelim") \
    FUNCTION("callsite-splitting", "callsite-splitting") \
    FUNCTION("consthoist", "consthoist") \
    FUNCTION("div-rem-pairs", "div-rem-pairs") \
    FUNCTION("float2int", "float2int") \
    FUNCTION("infer-alignment", "infer-alignment") \
    FUNCTION("alignment-from-assumptions", "alignment-from-assumptions") \
    FUNCTION("lower-expect", "lower-expect") \
    FUNCTION("lower-switch", "lower-switch|lowerswitch") \
    FUNCTION("mergereturn", "mergereturn") \
    FUNCTION("mergeicmps", "mergeicmps") \
    FUNCTION("break-crit-edges", "break-crit-edges") \
    FUNCTION("libcalls-shrinkwrap", "libcalls-shrinkwrap") \
    FUNCTION("vector-combine", "vector-combine") \
    FUNCTION("slp-vectorizer", "slp-vectorizer") \
    FUNCTION("loop-simplify", "loop-simplify") \
    FUNCTION("lcssa", "lcssa") \
    FUNCTION("licm", "loop-mssa(licm)") \
    FUNCTION("licm-no-speculation", "loop-mssa(licm<no-allowspeculation>)") \
    FUNCTION("loop-rotate", "loop(loop-rotate)") \
    FUNCTION("indvars", "loop(indvars)") \
    FUNCTION("loop-deletion", "loop(loop-deletion)") \
    FUNCTION("loop-idiom", "loop(loop-idiom)") \
    FUNCTION("loop-instsimplify", "loop(loop-instsimplify)") \
    FUNCTION("loop-simplifycfg", "loop(loop-simplifycfg)") \
    FUNCTION("loop-reduce", "loop(loop-reduce)") \
    FUNCTION("simple-loop-unswitch", "loop-mssa(simple-loop-unswitch)") \
    FUNCTION("loop-unroll-full", "loop(loop-unroll-full)") \
    FUNCTION("loop-unroll", "loop-unroll<O2>") \
    FUNCTION("loop-load-elim", "loop-load-elim") \
    FUNCTION("loop-vectorize", "loop-vectorize") \
    FUNCTION("loop-rotate+simplifycfg", "loop(loop-rotate),simplifycfg") \
    FUNCTION("lower-switch+simplifycfg", "lower-switch,simplifycfg|lowerswitch,simplifycfg") \
    MODULE("inline", "cgscc(inline)") \
    MODULE("always-inline", "always-inline") \
    MODULE("function-attrs", "cgscc(function-attrs)") \
    MODULE("rpo-function-attrs", "rpo-function-attrs") \
    MODULE("inferattrs", "inferattrs") \
    MODULE("argpromotion", "cgscc(argpromotion)") \
    MODULE("deadargelim", "deadargelim") \
    MODULE("ipsccp", "ipsccp") \
    MODULE("called-value-propagation", "called-value-propagation") \
    MODULE("globalopt", "globalopt") \
    MODULE("globaldce", "globaldce") \
    MODULE("constmerge", "constmerge") \
    MODULE("elim-avail-extern", "elim-avail-extern") \
    MODULE("strip-dead-prototypes", "strip-dead-prototypes") \
    SETTING("keep-frame-pointer", "frame-pointer=all") \
    SETTING("no-minsize", "!minsize") \
    SETTING("no-jump-tables", "no-jump-tables=true") \
    SETTING("schedule-in-order", "-pre-RA-sched=source") \
    SETTING("schedule-for-ilp", "-pre-RA-sched=list-ilp") \
    SETTING("schedule-hybrid", "-pre-RA-sched=list-hybrid") \
    SETTING("schedule-for-registers", "-pre-RA-sched=list-burr") \
    SETTING("misched", "-enable-misched=true") \
    SETTING("misched-top-down", "-misched-prera-direction=topdown|-misched-topdown=true") \
    SETTING("misched-both-ways", "-misched-prera-direction=bidirectional") \
    SETTING("assign-in-reverse", "-greedy-reverse-local-assignment=true") \
    SETTING("assign-by-class", "-greedy-regclass-priority-trumps-globalness=true") \
    SETTING("split-for-size", "-split-spill-mode=size") \
    SETTING("split-by-partition", "-split-spill-mode=default") \
    SETTING("spare-saved-registers", "-regalloc-csr-first-time-cost=100") \
    RETIRED("sink-to-avoid-spills") \
    SETTING("lsr-by-registers", "-lsr-insns-cost=false") \
    SETTING("lsr-post-indexed", "-lsr-preferred-addressing-mode=postindexed") \
    SETTING("lsr-pre-indexed", "-lsr-preferred-addressing-mode=preindexed") \
    SETTING("lsr-only-if-cheaper", "-lsr-drop-solution=true") \
    SETTING("split-critical-edges", "-phi-elim-split-all-critical-edges=true") \
    SETTING("no-sink-splitting", "-machine-sink-split=false") \
    SETTING("no-late-branch-folding", "-branch-fold-placement=false") \
    SETTING("no-late-tail-duplication", "-tail-dup-placement=false") \
    SETTING("precise-loop-rotation", "-force-precise-rotation-cost=true") \
    SETTING("merge-short-tails", "-tail-merge-size=1") \
    SETTING("no-branch-preparation", "-disable-cgp-branch-opts=true") \
    SETTING("simple-addresses", "-disable-complex-addr-modes=true") \
    SETTING("no-two-address-rescheduling", "-twoaddr-reschedule=false") \
    SETTING("join-copies-in-order", "-join-globalcopies=false") \
    SETTING("hoist-cheap-instructions", "-hoist-cheap-insts=true") \
    SETTING("hoist-constants-anywhere", "-consthoist-with-block-frequency=false") \
    SETTING("no-store-merging", "-combiner-store-merging=false") \
    SETTING("no-stack-ordering", "-stack-symbol-ordering=false") \
    SETTING("merge-branches", "-x86-br-merging-base-cost=20") \
    SETTING("split-branches", "-x86-br-merging-base-cost=-1") \
    RETIRED("branch-for-cmov") \
    SETTING("keep-cmov-loads", "-x86-cmov-converter-force-mem-operand=false") \
    SETTING("no-multiply-add", "-arm-use-mulops=false") \
    SETTING("layout-for-size", "-apply-ext-tsp-for-size=true") \
    SETTING("even-branches", "~branches-0") \
    SETTING("shake-branches-1", "~branches-1") \
    SETTING("shake-branches-2", "~branches-2") \
    SETTING("shake-branches-3", "~branches-3") \
    SETTING("shake-branches-4", "~branches-4") \
    SETTING("shake-branches-5", "~branches-5") \
    SETTING("shake-branches-6", "~branches-6") \
    SETTING("shake-branches-7", "~branches-7") \
    SETTING("shake-branches-8", "~branches-8") \
    SETTING("shake-branches-9", "~branches-9") \
    SETTING("shake-branches-10", "~branches-10") \
    SETTING("shake-branches-11", "~branches-11") \
    SETTING("shake-branches-12", "~branches-12") \
    SETTING("shake-branches-13", "~branches-13") \
    SETTING("shake-branches-14", "~branches-14") \
    SETTING("shake-branches-15", "~branches-15") \
    SETTING("shake-branches-16", "~branches-16") \
    SETTING("shake-blocks-1", "~blocks-1") \
    SETTING("shake-blocks-2", "~blocks-2") \
    SETTING("shake-blocks-3", "~blocks-3") \
    SETTING("shake-blocks-4", "~blocks-4") \
    SETTING("shake-blocks-5", "~blocks-5") \
    SETTING("shake-blocks-6", "~blocks-6") \
    SETTING("shake-blocks-7", "~blocks-7") \
    SETTING("shake-blocks-8", "~blocks-8") \
    SETTING("shake-instructions-1", "~instructions-1") \
    SETTING("shake-instructions-2", "~instructions-2") \
    SETTING("shake-instructions-3", "~instructions-3") \
    SETTING("shake-instructions-4", "~instructions-4")
/* clang-format on */
