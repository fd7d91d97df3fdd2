/* Why a choice could break what a program relies on in its plain build. Such a choice is illegal.
 *
 * A risk that is GUARDED shows in the binary. Advice that the guards have checked may take it, and
 * no other policy may. One that is FORBIDDEN is illegal for all.
 *
 * ROW(constant, its name in a log, what the choice could do). */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

/* clang-format off */
#define RISK_LIST(FORBIDDEN, GUARDED) \
    FORBIDDEN(RISK_RETIRED, "retired", "use a menu entry that is known to be unsafe") \
    FORBIDDEN(RISK_FLAG, "flag", "undo one of the build's flags") \
    FORBIDDEN(RISK_ATTRIBUTE, "attribute", "undo an attribute or a pragma") \
    FORBIDDEN(RISK_ASSEMBLY, "assembly", "change the timing of inline assembly") \
    FORBIDDEN(RISK_HARDENING, "hardening", "drop a security check") \
    FORBIDDEN(RISK_WIPE, "wipe", "drop the wiping of memory") \
    FORBIDDEN(RISK_ROUNDING, "rounding", "change a floating-point result") \
    FORBIDDEN(RISK_CALLER, "caller", "change the frames that setjmp or __builtin_return_address sees") \
    FORBIDDEN(RISK_SECTION, "section", "take code out of its section") \
    GUARDED(RISK_TAIL_CALL, "tail-call", "lose a tail call") \
    GUARDED(RISK_FRAME, "frame", "deepen the stack") \
    GUARDED(RISK_BRANCH, "branch", "add a branch to code that has none") \
    GUARDED(RISK_SWEEPING, "sweeping", "change code that must stay as it is")
/* clang-format on */

#define RISK_CONSTANT(constant, name, text) constant,
#define RISK_NAME(constant, name, text) name,
#define RISK_TEXT(constant, name, text) text,
#define RISK_NO(constant, name, text) 0,
#define RISK_YES(constant, name, text) 1,

/* The graver comes first. */
enum risk { RISK_NONE, RISK_LIST(RISK_CONSTANT, RISK_CONSTANT) RISKS };

static inline const char *risk_name(enum risk risk)
{
    static const char *const names[] = {"", RISK_LIST(RISK_NAME, RISK_NAME)};
    return names[risk];
}

static inline const char *risk_text(enum risk risk)
{
    static const char *const texts[] = {"", RISK_LIST(RISK_TEXT, RISK_TEXT)};
    return texts[risk];
}

static inline int risk_is_guarded(enum risk risk)
{
    static const int flags[] = {1, RISK_LIST(RISK_NO, RISK_YES)};
    return flags[risk];
}

static inline enum risk risk_graver(enum risk one, enum risk other)
{
    return !one || (other && other < one) ? other : one;
}

/* Whether the text of inline assembly may spend time on purpose, by nops or a loop of its own. */
static inline bool risk_is_in_assembly(const char *text)
{
    const char *colon = strchr(text, ':');
    /* A segment or a relocation is written with a colon too. */
    while (colon && !(colon[1] == '\0' || strchr(" \t\n;", colon[1]) ||
                      (colon > text && colon[-1] >= '0' && colon[-1] <= '9')))
        colon = strchr(colon + 1, ':');
    return strcasestr(text, "nop") || colon || strstr(text, ".-") || strstr(text, ". -");
}

/* Whether a loop may have this assembly only to keep it from being dropped, or to take time. That
 * is not so of one instruction that masks interrupts, waits for one, or reads AVR's flash. */
static inline bool risk_may_fill_delay(const char *text)
{
    return fnmatch("*([[:space:]])@(cli|sei|sleep|wf[ie]|+(?(e)lpm [%]+([!\n;])*([[:space:]]))|"
                   "@(cpsi[de]|mrs|msr|csr+([a-z]))[[:blank:]]+([!\n;]))*([[:space:]])",
                   text, FNM_EXTMATCH | FNM_CASEFOLD) != 0;
}

/* Whether a compiler that works out a call to this function may round it otherwise than libm. */
static inline bool risk_is_in_rounding(const char *function)
{
    return strlen(function) < 8 && strchr("acehlpst", *function) &&
           !fnmatch(
               "@(?(a)@(sin|cos|tan)?(h)|atan2|sincos|exp?(2|10|m1)|log?(2|10|1p)|pow?(i)|cbrt|"
               "hypot|erf?(c)|[lt]gamma)?([fl])",
               function, FNM_EXTMATCH);
}

/* What the LLVM plugin prints under $CCGYM_SURVEY, if options could put a function at risk. */
#define SURVEY_OPTIMISER_AT_RISK "ccgym: the optimiser must stay as it is"
#define SURVEY_ANYTHING_AT_RISK "ccgym: all must stay as it is"
