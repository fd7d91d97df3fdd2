#include "clients/cli/measure/objective.h"

#include "base/text.h"

bool objective_parse(struct objective *objective, const char *text, struct err *err)
{
    double *weight = &objective->data_weight;
    return (text_to_number(text, weight) && *weight >= 0 && *weight <= 100) ||
           FAIL(err, "--data-weight takes a number from 0 to 100, not \"%s\"", text);
}
