/* The passes that gcc-gate asks about. Each only optimises, and comes after gcc has settled which
 * functions there are. The line above it says what a function does without it. A row's place is its
 * number, so rows are only ever appended.
 *
 * ROW(name, the -f flag by which a user asks for it, or "-" if it has none).
 * RETIRED(name) is never asked about. OF_GCC_5 is a ROW whose name later versions give to an idle
 * pass. */
#pragma once

/* clang-format off */
#define GCC_GATE_MENU(ROW, RETIRED, OF_GCC_5) \
    /* Loads and values are computed again. */ \
    ROW("tree-fre3", "tree-fre") \
    ROW("tree-fre5", "tree-fre") \
    /* Blocks that only join values stay apart. */ \
    ROW("tree-mergephi2", "-") \
    ROW("tree-mergephi3", "-") \
    /* No block is copied to spare a branch. */ \
    ROW("tree-threadfull1", "thread-jumps") \
    ROW("tree-thread1", "thread-jumps") \
    ROW("tree-thread2", "thread-jumps") \
    ROW("tree-threadfull2", "thread-jumps") \
    /* Tests stay that the ranges of values would settle. */ \
    ROW("tree-vrp1", "tree-vrp") \
    ROW("tree-vrp2", "tree-vrp") \
    /* A store would stay in its branch. */ \
    RETIRED("tree-cselim") \
    /* Copies are left to later passes. */ \
    ROW("tree-copyprop1", "tree-copy-prop") \
    /* Nested tests stay apart. */ \
    ROW("tree-ifcombine", "-") \
    /* A select would stay a branch. */ \
    RETIRED("tree-phiopt2") \
    RETIRED("tree-phiopt3") \
    RETIRED("tree-phiopt4") \
    /* A loop's test is not copied. */ \
    ROW("tree-ch2", "tree-ch") \
    /* A structure stays in memory. */ \
    ROW("tree-sra", "tree-sra") \
    /* Values and tests are repeated that an earlier block has settled. */ \
    ROW("tree-dom2", "tree-dominator-opts") \
    ROW("tree-dom3", "tree-dominator-opts") \
    /* Sums and products keep their order. */ \
    ROW("tree-reassoc1", "tree-reassoc") \
    ROW("tree-reassoc2", "tree-reassoc") \
    /* Neighbouring statements are not merged. */ \
    ROW("tree-forwprop2", "tree-forwprop") \
    ROW("tree-forwprop3", "tree-forwprop") \
    ROW("tree-forwprop4", "tree-forwprop") \
    /* Statements stay in their loop. */ \
    ROW("tree-lim2", "tree-loop-im") \
    ROW("tree-lim4", "tree-loop-im") \
    /* A value is computed again on the paths that lack it. */ \
    ROW("tree-pre", "tree-pre") \
    /* Statements stay in their block. */ \
    ROW("tree-sink1", "tree-sink") \
    ROW("tree-sink2", "tree-sink") \
    /* The whole group of loop passes, which gcc also skips where a function has no loop. */ \
    ROW("tree-loop", "tree-loop-optimize") \
    /* A loop's result comes from the loop, and not from a formula. */ \
    ROW("tree-sccp", "tree-scev-cprop") \
    /* A loop gets no counter that runs down. */ \
    ROW("tree-ivcanon", "tree-loop-ivcanon") \
    /* A loop does not become a call to memset or the like. */ \
    ROW("tree-ldist", "tree-loop-distribut*") \
    /* A loop keeps its own counters. */ \
    ROW("tree-ivopts", "ivopts") \
    /* A product does not become a sum with an earlier one. */ \
    ROW("tree-slsr", "tree-slsr") \
    /* Dead statements are left to a later pass. */ \
    ROW("tree-cddce3", "tree-dce") \
    /* Neighbouring stores stay apart. */ \
    ROW("tree-store-merging", "store-merging") \
    /* A call does not become a jump, and so takes stack. gcc still obeys musttail. */ \
    ROW("tree-tailc", "optimize-sibling-calls") \
    /* A constant is not replaced by a variable that has its value. */ \
    ROW("tree-uncprop1", "tree-dominator-opts") \
    /* A value is computed again. */ \
    ROW("rtl-cse1", "-") \
    ROW("rtl-cse2", "rerun-cse-after-loop") \
    /* An address is not folded into its use. */ \
    ROW("rtl-fwprop1", "forward-propagate") \
    ROW("rtl-fwprop2", "forward-propagate") \
    /* Copies and constants stay in their registers. */ \
    ROW("rtl-cprop1", "gcse") \
    ROW("rtl-cprop2", "gcse") \
    ROW("rtl-cprop3", "gcse") \
    /* Each branch computes its own value. */ \
    ROW("rtl-hoist", "gcse") \
    /* A select would stay a branch. */ \
    RETIRED("rtl-ce1") \
    RETIRED("rtl-ce2") \
    RETIRED("rtl-ce3") \
    /* Instructions stay in their loop. */ \
    ROW("rtl-loop2_invariant", "move-loop-invariants") \
    /* On x86, integers stay out of vector registers. */ \
    ROW("rtl-stv2", "-") \
    /* A pointer is advanced by an instruction of its own. */ \
    ROW("rtl-auto_inc_dec", "auto-inc-dec") \
    /* A wide value stays in one piece for longer. */ \
    ROW("rtl-subreg1", "split-wide-types") \
    /* A register is loaded again with what it holds. */ \
    ROW("rtl-postreload", "-") \
    /* Copies between registers stay. */ \
    ROW("rtl-cprop_hardreg", "cprop-registers") \
    /* Blocks keep their order. */ \
    ROW("rtl-bbro", "reorder-blocks*") \
    /* Instructions keep their order. */ \
    ROW("rtl-sched2", "schedule-insns2") \
    /* The names that older versions have for some of those. */ \
    ROW("tree-sink", "tree-sink") \
    ROW("tree-ch", "tree-ch") \
    OF_GCC_5("tree-fre2", "tree-fre") \
    OF_GCC_5("tree-dom1", "tree-dominator-opts") \
    OF_GCC_5("tree-lim1", "tree-loop-im") \
    OF_GCC_5("tree-lim3", "tree-loop-im")
/* clang-format on */
