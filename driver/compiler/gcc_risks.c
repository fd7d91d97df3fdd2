#include "driver/compiler/gcc_risks.h"

#include "base/text.h"

struct reading_of_function {
    const struct gcc_risks_visitor *visitor;
    char *name, *title;
    enum risk risk;
    int64_t calls;
    bool is_in_assembly, is_in_loop, has_loop, has_choice;
};

static bool has_any(const char *line, const char *const *parts)
{
    while (*parts && !strstr(line, *parts))
        parts++;
    return *parts;
}

static enum risk risk_of_attributes(const char *line)
{
    return has_any(line, NAMES("interrupt", "isr", "signal", "naked", "target (", "optimize ("))
               ? RISK_ATTRIBUTE
           : strstr(line, "zero_call_used_regs") ? RISK_HARDENING
           : strstr(line, "section (")           ? RISK_SECTION
                                                 : RISK_NONE;
}

/* A pointer is a value with a number, as in `_1 (x_2);` or `next_3(D) (x_2);`. */
static bool calls_pointer(const char *line)
{
    return !fnmatch("*@(_+([0-9])?([(]D[)])|[)]) [(]*", line, FNM_EXTMATCH);
}

static bool calls_itself(const struct reading_of_function *function, const char *line)
{
    const char *at = function->name ? strstr(line + 1, function->name) : NULL;
    return at && at[-1] == ' ' && text_starts(at + strlen(function->name), " (");
}

static enum risk risk_of_statement(const struct reading_of_function *function, const char *line,
                                   bool has_loose_floats)
{
    if (has_any(line, NAMES("= .FMA (", "= .FMS (", "= .FNMA (", "= .FNMS (")) ||
        (has_loose_floats && has_any(line, NAMES(" float ", " double "))))
        return RISK_ROUNDING;
    if (strstr(line, "setjmp ("))
        return RISK_CALLER;
    if (strstr(line, "[tail call]") && calls_pointer(line))
        return RISK_TAIL_CALL;
    if (calls_itself(function, line))
        return RISK_FRAME;
    return strstr(line, "_chk (") ? RISK_SWEEPING : RISK_NONE;
}

/* Its text is in quotes, and may run over several lines. */
static enum risk risk_of_assembly(struct reading_of_function *function, const char *text)
{
    text = function->is_in_assembly || !strchr(text, '"') ? text : strchr(text, '"') + 1;
    const char *end = strstr(text, "\" :");
    end = end ? end : strstr(text, "\");");
    char *own = mem_copy(text, end ? (size_t)(end - text) : strlen(text));
    const bool is_rest = function->is_in_assembly && !own[strspn(own, " \t")];
    bool is_timed =
        (function->is_in_loop && !is_rest && risk_may_fill_delay(own)) || risk_is_in_assembly(own);
    free(own);
    function->is_in_assembly = !end;
    return is_timed ? RISK_ASSEMBLY : RISK_NONE;
}

static void read_call(struct reading_of_function *function, const char *line)
{
    const char *end = strstr(line, " ("), *start = end;
    while (start > line && start[-1] != ' ')
        start--;
    char *callee = mem_copy(start, (size_t)(end - start));
    function->calls++;
    if (function->name)
        function->visitor->call(function->visitor->owner, function->name, callee);
    free(callee);
}

static void read_line(struct reading_of_function *function, const char *line, bool has_loose_floats)
{
    enum risk risk = RISK_NONE;
    if (function->is_in_assembly || strstr(line, "__asm__ __volatile__")) {
        risk = risk_of_assembly(function, line);
    } else if (text_starts(line, ";;   basic block ")) {
        function->has_loop |= function->is_in_loop = !strstr(line, "loop depth 0");
    } else if (text_starts(line, "__attribute__((")) {
        risk = risk_of_attributes(line);
    } else if (*line == ' ') {
        bool is_choice = text_starts(line, "  if (") || has_any(line, NAMES("_EXPR <", " ? "));
        function->has_choice |= is_choice;
        if (!is_choice && !fnmatch("*[A-Za-z0-9_)] (*);*", line, 0))
            read_call(function, line);
        risk = risk_of_statement(function, line, has_loose_floats);
    }
    /* Only assembly holds a function's code as it is, whatever else holds its gates. */
    function->risk = risk == RISK_ASSEMBLY || function->risk == RISK_ASSEMBLY
                         ? RISK_ASSEMBLY
                         : risk_graver(function->risk, risk);
}

/* ;; Function TITLE (NAME, funcdef_no=... */
static bool read_heading(struct reading_of_function *function, char *line)
{
    static const char start[] = ";; Function ";
    char *end = text_starts(line, start) ? strstr(line, ", funcdef_no=") : NULL;
    char *name = end ? memrchr(line, '(', (size_t)(end - line)) : NULL;
    if (!name)
        return false;
    *end = name[-1] = '\0';
    *function = (struct reading_of_function){function->visitor, name + 1 + (name[1] == '*'),
                                             line + strlen(start)};
    /* gcc 5 shows no attributes, but AVR's interrupt handlers have such names. */
    function->risk = text_starts(function->name, "__vector_") ? RISK_ATTRIBUTE : RISK_NONE;
    return true;
}

void gcc_risks_read(char *dump, bool has_loose_floats, const struct gcc_risks_visitor *visitor)
{
    struct reading_of_function function = {visitor};
    for (char *line; (line = text_next_line(&dump));) {
        if (read_heading(&function, line))
            continue;
        if (strcmp(line, "}") != 0) {
            read_line(&function, line, has_loose_floats);
            continue;
        }
        if (!function.risk && function.has_choice && !function.has_loop && !function.calls)
            function.risk = RISK_BRANCH;
        if (function.name)
            visitor->function(visitor->owner, &(struct gcc_function){function.name, function.title,
                                                                     .calls = function.calls,
                                                                     .risk = function.risk});
        function.name = NULL;
    }
}
