/* A record on disk, for the commands that read one. */
#pragma once

#include "base/err.h"
#include "base/strv.h"
#include "proto/json.h"

/* The record's manifest, or NULL if this is no record or one of a later format. */
json_t *record_dir_manifest(const char *dir, struct err *err);
bool record_dir_read(const char *dir, const char *label, struct buf *bytes, struct err *err);
/* Adds the paths of a kind's trajectories in order, or of every kind's if `kind` is NULL. */
void record_dir_logs(const char *dir, const char *kind, struct strv *paths);
