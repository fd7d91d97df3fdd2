#include "clients/cli/export/hooks.h"

#include <string.h>

#define HEADING                                                                                    \
    HOOK_MARK " It adds tuned options to each compile and link, and needs only\n"                  \
              "# sh. Export again to change it.\n"

/* The file is a makefile and a script. make takes the line after a comment's backslash for more of
 * the comment, and sh does not. make expands GPATH once, when it has read every makefile, so it
 * does not matter where CC is set. An @ that silences a recipe has to stay in front. */
static const char makefile[] = HEADING
    "#\\\n"
    ": <<'the script'\n"
    "ccgym_scripts += sh '$(subst ','\\'',$(abspath $(lastword $(MAKEFILE_LIST))))'\n"
    "ccgym_scripts := $(ccgym_scripts)\n"
    "ccgym_quiet = @$(ccgym_scripts) $(patsubst @%,%,$(firstword $1)) $(wordlist 2,9999,$1)\n"
    "ccgym_command = $(if $(filter @%,$(firstword $1)),$(ccgym_quiet),$(ccgym_scripts) $1)\n"
    "define ccgym_wrap\n"
    "define ccgym_$1\n"
    "$(if $(filter simple,$(flavor $1)),$(subst $$,$$$$,$($1)),$(value $1))\n"
    "endef\n"
    "override $1 = $$(call ccgym_command,$$(ccgym_$1))\n"
    "endef\n"
    "ifndef ccgym_is_hooked\n"
    "ccgym_is_hooked := yes\n"
    "ccgym_once = $(if $(value ccgym_$1),,$(if $(value $1),$(eval $(ccgym_wrap))))\n"
    "GPATH += $(foreach name,CC CXX LD,$(call ccgym_once,$(name)))\n"
    "endif\n"
    "ifeq (make,sh)\n"
    "define script\n"
    "the script\n\n";

static void write_for_make(struct buf *out, const char *script)
{
    buf_printf(out, "%s%sendef\nendif\n", makefile, script);
}

static void write_for_cmake(struct buf *out, const char *script)
{
    struct buf end = {0};
    buf_puts(&end, "]=");
    while (strstr(script, end.data))
        buf_puts(&end, "=");
    buf_printf(
        out,
        HEADING
        "include_guard(GLOBAL)\n"
        "get_filename_component(ccgym_script \"${CMAKE_CURRENT_LIST_FILE}\" NAME)\n"
        "set(ccgym_script \"${CMAKE_BINARY_DIR}/CMakeFiles/${ccgym_script}\")\n"
        "string(REPLACE \"'\" \"'\\\\''\" ccgym_quoted \"${ccgym_script}\")\n"
        "foreach(ccgym_rule RULE_LAUNCH_COMPILE RULE_LAUNCH_LINK)\n"
        "  get_property(ccgym_rest GLOBAL PROPERTY ${ccgym_rule})\n"
        "  set_property(GLOBAL PROPERTY ${ccgym_rule} \"sh '${ccgym_quoted}' ${ccgym_rest}\")\n"
        "endforeach()\n"
        "file(WRITE \"${ccgym_script}\" [%s[\n%s%s])\n",
        end.data + 1, script, end.data);
    buf_free(&end);
}

const struct hook hooks[] = {
    {"make", ".mk", "add `include ", "` to the makefile", write_for_make},
    {"cmake", ".cmake", "add `include(", ")` to CMakeLists.txt", write_for_cmake},
    {0}};
