#include "clients/cli/export/hooks.h"

#include <string.h>

#define HEADING                                                                                    \
    HOOK_MARK " It adds tuned options to each compile and link, and needs only\n"                  \
              "# sh. Export again to change it.\n"

/* The file is a makefile and a script. make takes the line after a comment's backslash for more of
 * the comment, and sh does not.
 * - make expands GPATH and .EXTRA_PREREQS when it has read every makefile, so it does not matter
 *   where CC is set. An @ that silences a recipe has to stay in front.
 * - A recipe is concerned if it makes or takes a file that has advice. It passes through the script
 *   on its way to the shell. Under .ONESHELL, make takes no quotes in the shell's flags.
 * - Sub-makes read the file through MAKEFILES. Unless they include it too, they are changed only
 *   in the recipes that are concerned. */
static const char makefile[] = HEADING
    "#\\\n"
    ": <<'the script'\n"
    "unexport ccgym_files ccgym_scripts ccgym_watchers ccgym_names ccgym_is_hooked "
    "ccgym_is_included\n"
    "unexport ccgym_CC ccgym_CXX ccgym_LD ccgym_.SHELLFLAGS\n"
    "ccgym_quoted = '$(subst ','\\'',$1)'\n"
    "ccgym_file := $(lastword $(MAKEFILE_LIST))\n"
    "ccgym_path := $(abspath $(ccgym_file))\n"
    "ifeq ($(filter $(ccgym_file),$(filter-out $(ccgym_files),$(MAKEFILES))),)\n"
    "ccgym_is_included := yes\n"
    "else\n"
    "MAKEFILE_LIST := $(filter-out $(ccgym_file),$(MAKEFILE_LIST))\n"
    "endif\n"
    "ifeq ($(findstring <$(ccgym_path)>,$(patsubst %,<%>,$(ccgym_files))),)\n"
    "ccgym_files := $(ccgym_files) $(ccgym_path)\n"
    "ccgym_scripts := $(if $(ccgym_scripts),$(ccgym_scripts) )sh $(call "
    "ccgym_quoted,$(ccgym_path))\n"
    "ccgym_plain = $(shell printf %s $(call ccgym_quoted,$1) | grep -x "
    "'[[:alnum:]_./][[:alnum:]_./+-]*')\n"
    "ccgym_shared := $(call ccgym_plain,$(ccgym_path))\n"
    "ccgym_watchers := $(ccgym_watchers) $(or $(ccgym_shared),$(call ccgym_plain,$(ccgym_file)))\n"
    "export MAKEFILES := $(strip $(filter-out $(ccgym_shared),$(MAKEFILES)) $(ccgym_shared))\n"
    "endif\n"
    "ccgym_is_concerned = $(filter %.la $(ccgym_names),$(notdir $@ $^))\n"
    "ccgym_quiet = @$(ccgym_scripts) $(patsubst @%,%,$(firstword $1)) $(wordlist 2,9999,$1)\n"
    "ccgym_loud = $(if $(filter @%,$(firstword $1)),$(ccgym_quiet),$(ccgym_scripts) $1)\n"
    "ccgym_command = $(if $(or $(ccgym_is_included),$(ccgym_is_concerned)),$(ccgym_loud),$1)\n"
    "ccgym_watch = $(foreach file,$(ccgym_watchers),$(file) --watch $(SHELL))\n"
    "ccgym_is_sh = $(filter sh bash dash,$(notdir $(SHELL)))\n"
    "ccgym_flags = $(if $(and $(ccgym_is_concerned),$(ccgym_is_sh)),$(ccgym_watch) )$1\n"
    "define ccgym_wrap\n"
    "define ccgym_$1\n"
    "$(if $(filter simple,$(flavor $1)),$(subst $$,$$$$,$($1)),$(value $1))\n"
    "endef\n"
    "override $1 = $$(call $2,$$(ccgym_$1))\n"
    "endef\n"
    "ifndef ccgym_is_hooked\n"
    "ccgym_is_hooked := yes\n"
    "ccgym_once = $(if $(value ccgym_$1),,$(if $(value $1),$(eval $(ccgym_wrap))))\n"
    "ccgym_hook = $(strip $(foreach name,CC CXX LD,$(call ccgym_once,$(name),ccgym_command)) \\\n"
    "  $(call ccgym_once,.SHELLFLAGS,ccgym_flags))\n"
    "GPATH += $(ccgym_hook)\n"
    ".EXTRA_PREREQS += $(ccgym_hook)\n"
    "endif\n";

static void write_for_make(struct buf *out, const char *script, const char *names)
{
    buf_printf(out,
               "%sccgym_names +=%s\n"
               "ifeq (make,sh)\n"
               "define script\n"
               "the script\n\n"
               "ccgym_origin='' ccgym_generated=''\n"
               "%sendef\nendif\n",
               makefile, names, script);
}

static void write_for_cmake(struct buf *out, const char *script, const char *names)
{
    (void)names;
    struct buf end = {0};
    buf_puts(&end, "]=");
    while (strstr(script, end.data))
        buf_puts(&end, "=");
    buf_printf(out,
               HEADING
               "include_guard(GLOBAL)\n"
               "get_filename_component(ccgym_script \"${CMAKE_CURRENT_LIST_FILE}\" NAME)\n"
               "set(ccgym_script \"${CMAKE_BINARY_DIR}/CMakeFiles/${ccgym_script}\")\n"
               "function(ccgym_quote name text)\n"
               "  string(REPLACE \"'\" \"'\\\\''\" text \"${text}\")\n"
               "  set(${name} \"'${text}'\" PARENT_SCOPE)\n"
               "endfunction()\n"
               "# The launcher of a folder or a target takes the place of the global one.\n"
               "function(ccgym_hook)\n"
               "  get_property(scripts GLOBAL PROPERTY ccgym_scripts)\n"
               "  foreach(rule RULE_LAUNCH_COMPILE RULE_LAUNCH_LINK)\n"
               "    get_property(rest ${ARGN} PROPERTY ${rule})\n"
               "    foreach(script IN LISTS scripts)\n"
               "      string(FIND \"${rest}\" \"${script}\" at)\n"
               "      if(at LESS 0 AND (rest OR ARGV0 STREQUAL \"GLOBAL\"))\n"
               "        set(rest \"sh ${script} ${rest}\")\n"
               "        set_property(${ARGN} PROPERTY ${rule} \"${rest}\")\n"
               "      endif()\n"
               "    endforeach()\n"
               "  endforeach()\n"
               "endfunction()\n"
               "function(ccgym_hook_all folder)\n"
               "  ccgym_hook(GLOBAL)\n"
               "  ccgym_hook(DIRECTORY \"${folder}\")\n"
               "  get_property(targets DIRECTORY \"${folder}\" PROPERTY BUILDSYSTEM_TARGETS)\n"
               "  get_property(folders DIRECTORY \"${folder}\" PROPERTY SUBDIRECTORIES)\n"
               "  foreach(target IN LISTS targets)\n"
               "    ccgym_hook(TARGET ${target})\n"
               "  endforeach()\n"
               "  foreach(inner IN LISTS folders)\n"
               "    ccgym_hook_all(\"${inner}\")\n"
               "  endforeach()\n"
               "endfunction()\n"
               "ccgym_quote(ccgym_quoted \"${ccgym_script}\")\n"
               "set_property(GLOBAL APPEND PROPERTY ccgym_scripts \"${ccgym_quoted}\")\n"
               "ccgym_hook(GLOBAL)\n"
               "if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.19)\n"
               "  cmake_language(DEFER DIRECTORY \"${CMAKE_SOURCE_DIR}\"\n"
               "    CALL ccgym_hook_all \"${CMAKE_SOURCE_DIR}\")\n"
               "endif()\n"
               "ccgym_quote(ccgym_origin \"${CMAKE_CURRENT_LIST_DIR}\")\n"
               "set(ccgym_generated)\n"
               "if(NOT CMAKE_BINARY_DIR STREQUAL CMAKE_SOURCE_DIR)\n"
               "  ccgym_quote(ccgym_generated \"${CMAKE_BINARY_DIR}\")\n"
               "endif()\n"
               "file(WRITE \"${ccgym_script}\" \"ccgym_origin=${ccgym_origin} "
               "ccgym_generated=${ccgym_generated}\\n\"\n"
               "  [%s[\n%s%s])\n",
               end.data + 1, script, end.data);
    buf_free(&end);
}

const struct hook hooks[] = {
    {"make", ".mk", "add `include ", "` to the makefile", write_for_make},
    {"cmake", ".cmake", "add `include(", ")` to CMakeLists.txt", write_for_cmake},
    {0}};
