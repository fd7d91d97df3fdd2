/* The bytes that each lever's moves tend to save. */
#include "kinds/gate_menu.h"
#include "tuner/objective/size.h"

static const struct prior calls[] = {
    {PRIOR_ONLY_CALL, 15, 0.8},
    {PRIOR_ALL_CALLS, 4, 0.1},
    {"", 1, 0.1},
};

static const struct prior gates[] = {
    {PRIOR_TAKE_BACK, 0.3, 1},
    {"early-machinelicm", 1.5, 0.35},
    {GATE_SMALL_OUTLINING, 10, 1},
    {"block-placement", 1, 0.45},
    {"machine-sink", 0.4, 0.5},
    {"machine-cse", 0.4, 0.3},
    {"consthoist", 0.3, 0.2},
    {"codegenprepare", 0.3, 0.6},
    {"shrink-wrap", 0.2, 0.2},
    {"licm", 0.6, 0.3},
    {"loop-reduce", 0.8, 0.3},
    {"gvn", 0.5, 0.3},
    {"instcombine", 0.4, 0.3},
    {"jump-threading", 0.4, 0.3},
    {"simplifycfg", 0.3, 0.3},
    {"indvars", 0.3, 0.2},
    {"sroa", 0.3, 0.3},
    {"", 0.12, 0.12},
};

static const struct prior gcc_gates[] = {
    {PRIOR_TAKE_BACK, 0.1, 1},         {"tree-loop", 4.4, 0.27},
    {"tree-tailc", 3.3, 0.69},         {"rtl-loop2_invariant", 2, 0.16},
    {"tree-sccp", 1.9, 0.05},          {"tree-ivopts", 1.7, 0.23},
    {"tree-pre", 0.95, 0.2},           {"tree-ldist", 0.92, 0.04},
    {"rtl-hoist", 0.73, 0.12},         {"rtl-bbro", 0.67, 0.35},
    {"tree-ch2", 0.6, 0.11},           {"tree-slsr", 0.54, 0.03},
    {"tree-uncprop1", 0.45, 0.13},     {"rtl-sched2", 0.35, 0.11},
    {"tree-reassoc2", 0.32, 0.05},     {"tree-dom3", 0.32, 0.08},
    {"tree-threadfull2", 0.31, 0.04},  {"tree-ifcombine", 0.26, 0.05},
    {"tree-lim4", 0.24, 0.02},         {"rtl-fwprop1", 0.22, 0.07},
    {"tree-vrp1", 0.21, 0.08},         {"tree-dom2", 0.18, 0.04},
    {"rtl-stv2", 0.16, 0.02},          {"rtl-cse2", 0.16, 0.1},
    {"tree-thread1", 0.16, 0.03},      {"tree-sink2", 0.14, 0.05},
    {"tree-ivcanon", 0.13, 0.02},      {"rtl-cse1", 0.12, 0.04},
    {"tree-threadfull1", 0.12, 0.06},  {"tree-vrp2", 0.12, 0.02},
    {"tree-mergephi2", 0.11, 0.02},    {"rtl-postreload", 0.11, 0.17},
    {"tree-forwprop3", 0.1, 0.02},     {"tree-forwprop4", 0.09, 0.04},
    {"rtl-fwprop2", 0.08, 0.05},       {"tree-thread2", 0.07, 0.02},
    {"tree-cddce3", 0.07, 0.03},       {"tree-sink1", 0.07, 0.03},
    {"tree-fre3", 0.05, 0.04},         {"rtl-subreg1", 0.04, 0.03},
    {"rtl-cprop_hardreg", 0.02, 0.29}, {"", 0.02, 0.03},
};

static const struct prior options[] = {
    {PRIOR_TAKE_BACK, 0, 1},
    {"gcc-lto-partition", 2, 1},
    {"gcc-relax", 5, 1},
    {"gcc-call-prologues", 3, 1},
    {"gcc-save-restore", 3, 1},
    {"gcc-strict-x", 1, 1},
    {"gcc-split-wide-types", 1, 1},
    {"gcc-caller-saves", 1.8, 1},
    {"gcc-ira-algorithm", 1.2, 1},
    {"gcc-frame-pointer", 1.9, 1},
    {"gcc-max-crossjump-edges", 1, 1},
    {"gcc-uninlined-function-insns", 0.7, 1},
    {"gcc-jump-thread-copies", 0.6, 1},
    {"gcc-sink-frequency", 0.4, 1},
    {"gcc-strict-aliasing", 0.4, 1},
    {"gcc-jump-table-ratio", 0.4, 1},
    {"gcc-tree-coalesce-vars", 1, 1},
    {"gcc-ira-loop-pressure", 0.9, 1},
    {"gcc-thread-jumps", 0.8, 1},
    {"gcc-tree-tail-merge", 0.7, 1},
    {"gcc-guess-branch-probability", 0.6, 1},
    {"gcc-schedule-insns", 0.8, 1},
    {"gcc-ira-region", 0.5, 1},
    {"gcc-reorder-blocks", 0.5, 1},
    {"gcc-case-values-threshold", 0.5, 1},
    {"link-pipeline", 3, 1},
    {"link-strings", 2, 1},
    {"link-layout", 1, 1},
    {"machine-licm", 1, 1},
    {"block-placement", 0.6, 1},
    {"loop-reduce", 0.5, 1},
    {"", 0.2, 1},
};

static const struct prior orders[] = {
    {PRIOR_TAKE_BACK, 0.3, 1},       {"keep-frame-pointer", 5, 3},
    {"schedule-in-order", 2, 0.3},   {"schedule-for-ilp", 0.8, 0.3},
    {"lsr-post-indexed", 0.8, 0.3},  {"schedule-", 0.3, 0.2},
    {"loop-rotate", 0.4, 0.15},      {"no-minsize", 0.4, 0.8},
    {"lower-switch", 0.25, 0.1},     {"even-branches", 0.8, 0.4},
    {"assign-in-reverse", 0.2, 0.2}, {"misched", 0.2, 0.2},
    {"shake-branches", 0.25, 0.3},   {"shake", 0.12, 0.2},
    {"layout-for-size", 1.5, 0.4},   {"", 0.1, 0.08},
};

const struct priors size_priors[] = {{"llvm-inline", calls},  {"llvm-gate", gates},
                                     {"llvm-order", orders},  {"options", options},
                                     {"gcc-gate", gcc_gates}, {0}};
