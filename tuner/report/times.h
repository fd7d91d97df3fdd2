/* What a report says of time. */
#pragma once

#include "tuner/speed/speed.h"

/* Adds to the line that tells of size. */
void times_summarise(struct err *line, const struct speed *speed);
/* Size against time, and what each hot function was given. */
void times_show(struct buf *page, const struct speed *speed);
