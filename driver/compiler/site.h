/* What the launcher finds out about a command, for the kinds that it asks about itself. */
#pragma once

#include "driver/compiler/compile.h"

struct compile_site {
    struct site site;
    struct err failure; /* of the survey, or empty */

    /* Private. */
    const struct compile *compile;
    unsigned stages_at_risk;
    bool knows_risks;
    struct call_graph graph;
};

void site_open(struct compile_site *site, const struct compile *compile);
void site_close(struct compile_site *site);
