#include "daemon/config/users.h"

#include <pwd.h>

static bool find_user(const char *name, uint64_t *uid)
{
    struct passwd entry, *found = NULL;
    char scratch[4096];
    if (text_to_count(name, uid))
        return *uid < UINT32_MAX;
    if (getpwnam_r(name, &entry, scratch, sizeof scratch, &found) != 0 || !found)
        return false;
    *uid = entry.pw_uid;
    return true;
}

bool users_parse(struct users *users, const struct node *map, const char *key, struct err *err)
{
    const struct node *value = node_get(map, key);
    users->uids = mem_resize(NULL, field_item_count(value), sizeof *users->uids);
    for (size_t i = 0; i < field_item_count(value); i++) {
        const struct node *item = field_item(value, i);
        uint64_t uid;
        if (item->type != NODE_SCALAR)
            return field_mismatch(item, key, "a user's name or number, or a list of them", err);
        if (text_among(item->text, NAMES("all", "*")))
            users->all = true;
        else if (find_user(item->text, &uid))
            users->uids[users->count++] = (uid_t)uid;
        else
            return FAIL_AT(err, item->mark,
                           "no user is called \"%.200s\" here (a numeric uid also works)",
                           item->text);
    }
    return true;
}

bool users_include(const struct users *users, uid_t uid)
{
    for (size_t i = 0; i < users->count; i++)
        if (users->uids[i] == uid)
            return true;
    return users->all;
}
