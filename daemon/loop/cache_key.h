/* The file by which ccache learns that a service's advice has changed. */
#pragma once

/* Writes it in that folder, which must last until this is called with NULL to remove it. */
void cache_key_keep_in(const char *dir);
/* Gives it a content that it has never had, so that no object from before the change is served. */
void cache_key_renew(void);
