/* The export for make: a shell script that goes before a compiler, and the makefile that puts it
 * there. No line of the script starts with a text of the user's, and no such text has a control
 * character. */
#include "base/text.h"
#include "clients/cli/export/systems.h"
#include "driver/compiler/words.h"

#include <fnmatch.h>

EXPORT_EMBED(export_launcher, "clients/cli/export/launcher.sh");

/* The file is a makefile and a script. make takes the line after a comment's backslash for more of
 * the comment, and sh does not.
 * - make expands GPATH and .EXTRA_PREREQS when it has read every makefile, so it does not matter
 *   where CC is set. An @ that silences a recipe has to stay in front.
 * - A recipe is concerned if it makes or takes a file that has advice. It passes through the script
 *   on its way to the shell. Under .ONESHELL, make takes no quotes in the shell's flags.
 * - Sub-makes read the file through MAKEFILES. Unless they include it too, they are changed only
 *   in the recipes that are concerned. */
static const char makefile[] = EXPORT_MARK
    " It adds tuned options to each compile and link, and needs only\n"
    "# sh. Export again to change it.\n"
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

/* As a pattern of sh's. A byte that the file has escaped matches any. */
static void write_pattern(struct buf *out, const char *text)
{
    for (const char *escape; (escape = strstr(text, "\\x")) && strnlen(escape, 4) == 4;
         text = escape + 4) {
        char *start = mem_copy(text, (size_t)(escape - text));
        words_quote(out, start);
        buf_puts(out, "?*");
        free(start);
    }
    words_quote(out, text);
}

/* For printf's %b. */
static void write_path(struct buf *out, const char *text)
{
    struct buf path = {0};
    for (const char *at = text; *at; at++) {
        if (text_starts(at, "\\x") && strspn(at + 2, "0123456789abcdef") >= 2) {
            buf_printf(&path, "\\0%03lo", strtoul((char[]){at[2], at[3], 0}, NULL, 16));
            at += 3;
        } else {
            buf_append(&path, *at == '\\' ? "\\\\" : at, *at == '\\' ? 2 : 1);
        }
    }
    words_quote(out, buf_text(&path));
    buf_free(&path);
}

static void write_options(struct buf *out, const struct parcel *parcel)
{
    for (const struct spelling *one = parcel->spellings; one < parcel->spellings + parcel->count;
         one++) {
        if (one == parcel->spellings || one->set_by != one[-1].set_by)
            buf_printf(out, "\n        add '%s'", one->set_by);
        buf_puts(out, " \\\n           ");
        for (size_t i = 0; i < one->words.count; i++)
            buf_printf(out, " '%s'", one->words.items[i]);
    }
}

static void write_advice(struct buf *out, const struct parcel *parcel)
{
    if (parcel->count) {
        char *version = text_escaped(parcel->target->compiler);
        /* A command of gcc's that links is known by its output. */
        if (!parcel->is_link && text_starts(version, "gcc "))
            buf_puts(out, "\n        is_compile \"$1\" || return");
        if (!parcel->is_link) {
            buf_puts(out, "\n        is_tuned \"$1\" ");
            write_path(out, parcel->unit->path);
            buf_puts(out, " || return");
        }
        buf_puts(out, "\n        compiler=");
        words_quote(out, version);
        free(version);
    }
    write_options(out, parcel);
    buf_puts(out, "\n        ;;\n");
}

static void write_group(struct buf *out, const struct parcel *first, const struct parcel *end)
{
    buf_puts(out, "    */");
    write_pattern(out, text_basename(first->unit->path));
    buf_puts(out, ")");
    if (end == first + 1) {
        write_advice(out, first);
        return;
    }
    buf_puts(out, "\n      case $(whole_path \"$1\"):$(whole_path \"${2-}\") in\n");
    for (const struct parcel *parcel = first; parcel < end; parcel++) {
        buf_puts(out, "      */");
        write_pattern(out, path_last_parts(parcel->unit->path, parcel->path_parts));
        buf_puts(out, parcel->output_parts ? ":*/" : ":*");
        if (parcel->output_parts)
            write_pattern(out, path_last_parts(parcel->unit->output, parcel->output_parts));
        buf_puts(out, ")");
        write_advice(out, parcel);
    }
    buf_puts(out, "      esac\n      ;;\n");
}

static void write_function(struct buf *out, const struct parcels *parcels, bool is_for_links)
{
    buf_printf(out, "advise_%s() {\n    case /$1 in\n", is_for_links ? "link" : "source");
    for (const struct parcel *first = parcels->items, *end; first < parcels->items + parcels->count;
         first = end) {
        size_t count = 0;
        end = parcels_past_namesakes(parcels, first);
        for (const struct parcel *parcel = first; parcel < end; parcel++)
            count += parcel->count;
        if (count && first->is_link == is_for_links)
            write_group(out, first, end);
    }
    buf_puts(out, "    esac\n}\n\n");
}

static void add_name(struct buf *names, const char *path)
{
    if (path && !fnmatch("+([A-Za-z0-9_.+-])", text_basename(path), FNM_EXTMATCH))
        buf_printf(names, " %s", text_basename(path));
}

bool export_for_make(struct buf *out, const struct parcels *parcels, const char *home,
                     struct err *err)
{
    (void)err;
    buf_printf(out, "%sccgym_names +=", makefile);
    for (const struct parcel *parcel = parcels->items; parcel < parcels->items + parcels->count;
         parcel++) {
        add_name(out, parcel->count ? parcel->unit->path : NULL);
        add_name(out, parcel->count ? parcel->unit->output : NULL);
    }
    buf_puts(out, "\nifeq (make,sh)\ndefine script\nthe script\n\nccgym_home=");
    write_path(out, home);
    buf_puts(out, "\n\n");
    write_function(out, parcels, false);
    write_function(out, parcels, true);
    /* It starts with a line for the linter. */
    buf_printf(out, "%sendef\nendif\n", strchr(export_launcher, '\n') + 1);
    return true;
}
