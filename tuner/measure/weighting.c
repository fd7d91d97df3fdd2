#include "tuner/measure/weighting.h"

#include "base/text.h"

bool weighting_parse(struct weighting *weighting, const char *text, struct err *err)
{
    double *weight = &weighting->data_weight;
    return (text_to_number(text, weight) && *weight >= 0 && *weight <= 100) ||
           FAIL(err, "--data-weight takes a number from 0 to 100, not \"%s\"", text);
}
