#include "clients/cli/export/hooks.h"

#include <string.h>

#define HEADING                                                                                    \
    HOOK_MARK " It adds tuned options to each compile and link, and needs only\n"                  \
              "# sh. Export again to change it.\n"

/* The file is a makefile and a script. make takes the line after a comment's backslash for more of
 * the comment, and sh does not. make expands GPATH once, when it has read every makefile, so it
 * does not matter where CC is set. */
static void write_for_make(struct buf *out, const char *script)
{
    buf_printf(
        out,
        HEADING
        "#\\\n"
        ": <<'the script'\n"
        "ccgym_scripts += sh '$(subst ','\\'',$(abspath $(lastword $(MAKEFILE_LIST))))'\n"
        "ccgym_scripts := $(ccgym_scripts)\n"
        "ccgym_wrap = $(if $(value $1),$(eval override $1 = $$(ccgym_scripts) $(value $1)))\n"
        "ifndef ccgym_is_hooked\n"
        "ccgym_is_hooked := yes\n"
        "GPATH += $(foreach name,CC CXX LD,$(call ccgym_wrap,$(name)))\n"
        "endif\n"
        "ifeq (make,sh)\n"
        "define script\n"
        "the script\n\n"
        "%s"
        "endef\n"
        "endif\n",
        script);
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
