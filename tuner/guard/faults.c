#include "tuner/guard/faults.h"

#include "tuner/binary/demangle.h"

void fault_describe(const struct fault *fault, struct err *line)
{
    char *name = demangle(fault->function);
    err_set(line, "%s: %s%s%s", fault->guard, name, *name ? " " : "", fault->text);
    free(name);
}

void faults_describe(const struct faults *faults, struct err *line)
{
    for (size_t i = faults->count; i-- > 0;)
        if (faults->items[i].text)
            fault_describe(&faults->items[i], line);
}

void faults_free(struct faults *faults)
{
    for (size_t i = 0; i < faults->count; i++) {
        free(faults->items[i].function);
        free(faults->items[i].text);
    }
    free(faults->items);
    *faults = (struct faults){0};
}
