/* The passes that llvm-gate asks about. Each only optimises, so a program means the same without
 * it. A row's place is its number on every LLVM, so rows are only ever appended.
 *
 * IR(name, its class in the new pass manager); MACHINE(name, its title before LLVM 22).
 * RETIRED(name) is never asked about: without that pass, a select may stay a branch. */
#pragma once

/* No pass of its own, but the machine outliner's work on sequences that save less code than the
 * unwind entry of a new function takes. It is asked about once, for a whole module. */
#define GATE_SMALL_OUTLINING "small-outlining"

/* clang-format off */
#define GATE_MENU(IR, MACHINE, RETIRED) \
    IR("instcombine", "InstCombinePass") \
    IR("simplifycfg", "SimplifyCFGPass") \
    IR("sroa", "SROAPass") \
    IR("early-cse", "EarlyCSEPass") \
    IR("gvn", "GVNPass") \
    IR("jump-threading", "JumpThreadingPass") \
    IR("correlated-propagation", "CorrelatedValuePropagationPass") \
    IR("aggressive-instcombine", "AggressiveInstCombinePass") \
    IR("tailcallelim", "TailCallElimPass") \
    IR("reassociate", "ReassociatePass") \
    IR("constraint-elimination", "ConstraintEliminationPass") \
    IR("mldst-motion", "MergedLoadStoreMotionPass") \
    IR("sccp", "SCCPPass") \
    IR("bdce", "BDCEPass") \
    IR("memcpyopt", "MemCpyOptPass") \
    IR("dse", "DSEPass") \
    IR("callsite-splitting", "CallSiteSplittingPass") \
    IR("licm", "LICMPass") \
    IR("loop-rotate", "LoopRotatePass") \
    IR("simple-loop-unswitch", "SimpleLoopUnswitchPass") \
    IR("loop-idiom", "LoopIdiomRecognizePass") \
    IR("indvars", "IndVarSimplifyPass") \
    IR("loop-unroll-full", "LoopFullUnrollPass") \
    IR("loop-unroll", "LoopUnrollPass") \
    IR("loop-vectorize", "LoopVectorizePass") \
    IR("slp-vectorizer", "SLPVectorizerPass") \
    IR("div-rem-pairs", "DivRemPairsPass") \
    MACHINE("loop-reduce", "Loop Strength Reduction") \
    MACHINE("consthoist", "Constant Hoisting") \
    MACHINE("codegenprepare", "CodeGen Prepare") \
    MACHINE("mergeicmps", "Merge contiguous icmps into a memcmp") \
    MACHINE("expand-memcmp", "Expand memcmp() to load/stores") \
    MACHINE("early-tailduplication", "Early Tail Duplication") \
    RETIRED("early-ifcvt") \
    MACHINE("early-machinelicm", "Early Machine Loop Invariant Code Motion") \
    MACHINE("machine-cse", "Machine Common Subexpression Elimination") \
    MACHINE("machine-sink", "Machine code sinking") \
    MACHINE("peephole-opt", "Peephole Optimizations") \
    MACHINE("lrshrink", "Live Range Shrink") \
    MACHINE("machine-scheduler", "Machine Instruction Scheduler") \
    MACHINE("machinelicm", "Machine Loop Invariant Code Motion") \
    MACHINE("postra-machine-sink", "PostRA Machine Sink") \
    MACHINE("shrink-wrap", "Shrink Wrapping analysis") \
    MACHINE("machine-latecleanup", "Machine Late Instructions Cleanup Pass") \
    MACHINE("branch-folder", "Control Flow Optimizer") \
    MACHINE("tailduplication", "Tail Duplication") \
    MACHINE("machine-cp", "Machine Copy Propagation Pass") \
    MACHINE("post-RA-sched", "Post RA top-down list latency scheduler") \
    MACHINE("postmisched", "PostRA Machine Instruction Scheduler") \
    MACHINE("block-placement", "Branch Probability Basic Block Placement") \
    RETIRED("if-converter") \
    MACHINE("x86-cmov-conversion", "X86 cmov Conversion") \
    MACHINE("x86-optimize-leas", "X86 LEA Optimize") \
    MACHINE("x86-cf-opt", "X86 Optimize Call Frame") \
    MACHINE("x86-avoid-sfb", "X86 Avoid Store Forwarding Blocks") \
    MACHINE("x86-fixup-bw-insts", "X86 Byte/Word Instruction Fixup") \
    MACHINE("x86-fixup-leas", "X86 LEA Fixup") \
    MACHINE("type-promotion", "Type Promotion") \
    MACHINE("arm-prera-ldst-opt", "ARM pre- register allocation load / store optimization pass") \
    MACHINE("arm-ldst-opt", "ARM load / store optimization pass") \
    MACHINE("aarch64-ccmp", "AArch64 Conditional Compares") \
    MACHINE("aarch64-condopt", "AArch64 Condition Optimizer") \
    MACHINE("aarch64-ldst-opt", "AArch64 load / store optimization pass") \
    MACHINE(GATE_SMALL_OUTLINING, "")
/* clang-format on */
