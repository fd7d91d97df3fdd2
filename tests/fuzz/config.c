/* The config's parser, and its rules against a job. */
#include "daemon/config/config.h"
#include "daemon/config/parse.h"
#include "daemon/config/rule.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    const struct settings settings = {.config = "/c.yaml", .most_config_depth = 32};
    struct job_request request = {.directory = "/src", .compiler = "/bin/clang"};
    struct err err;
    struct config *config = config_parse(bytes, size, &settings, &err);
    if (!config)
        return 0;
    STRV_ADD(&request.command, "clang", "-c", "a.c");
    STRV_ADD(&request.sources, "a.c");
    rules_match(config, &(struct job_facts){0, &request, NULL});
    rules_match(config, &(struct job_facts){0, NULL, "pair"});
    strv_free(&request.command);
    strv_free(&request.sources);
    config_free(config);
    return 0;
}
