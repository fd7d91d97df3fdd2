/* ccgym's pass plugin for LLVM: which build of it fits a compiler. */
#pragma once

#include "driver/compiler/compiler.h"

/* The start of its file's name. */
#define PLUGIN_STEM "ccgym-llvm-"

/* Its path, or NULL. CCGYM_LLVM_PLUGIN names another folder to look in, or is "none". */
char *plugin_for(unsigned major, unsigned minor);
/* Says why a compiler has none, and what to install. */
void plugin_explain_lack(const struct compiler *compiler, struct err *err);
/* The paths of the plugins for every LLVM. */
struct strv plugin_list_all(void);
