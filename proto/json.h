/* jansson, with the checks that it leaves to its caller. */
#pragma once

#include "base/buf.h"

#include <jansson.h>
#include <stdbool.h>

/* A JSON string for any bytes. What is not UTF-8 is escaped as text_escape does it. */
json_t *json_text(const char *text);
json_t *json_count(uint64_t count);
/* A member's value, or `otherwise` if it is missing or has another type. */
const char *json_get_text(const json_t *object, const char *key, const char *otherwise);
uint64_t json_get_count(const json_t *object, const char *key, uint64_t otherwise);
double json_get_number(const json_t *object, const char *key, double otherwise);
bool json_get_flag(const json_t *object, const char *key);
/* `flags` are those of json_dumps. */
void json_append(struct buf *out, const json_t *value, size_t flags);
