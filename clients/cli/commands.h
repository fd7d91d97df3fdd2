/* The subcommands. Each takes the arguments after its name, and returns the exit status. */
#pragma once

#include <stdbool.h>

int run_main(char **args);
int doctor_main(char **args);
int status_main(char **args);
int top_main(char **args);
int log_main(char **args);
int replay_main(char **args);
int corpus_main(char **args);
int rollout_main(char **args);
int tune_main(char **args);
int train_main(char **args);
int model_main(char **args);
int probe_main(char **args);
int size_main(char **args);
int halide_main(char **args);

/* `argv` starts with the compiler. */
int launch(char **argv, bool strict);
/* Then NULL. */
const char *const *command_names(void);
