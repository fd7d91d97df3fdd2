/* The subcommands. Each takes the arguments after its name, and returns the exit status. */
#pragma once

int run_main(char **args);
int doctor_main(char **args);
int status_main(char **args);
int top_main(char **args);
int log_main(char **args);
int rerun_main(char **args);
int check_main(char **args);
int corpus_main(char **args);
int rollout_main(char **args);
int dataset_main(char **args);
int evaluate_main(char **args);
int tune_main(char **args);
int export_main(char **args);
int train_main(char **args);
int model_main(char **args);
int probe_main(char **args);
int size_main(char **args);
int halide_main(char **args);
