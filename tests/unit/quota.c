/* The default -j follows a cgroup's quota. */
#include "base/file.h"
#include "driver/system/parallel.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <string.h>

static void put(const char *top, const char *name, const char *text)
{
    struct err err;
    char *path = file_resolve(top, name), *dir = file_dirname(path);
    ck_assert(file_make_dirs(dir, 0700, &err) && file_replace(path, text, strlen(text), &err));
    free(dir);
    free(path);
}

TEST(the_tightest_quota_of_any_group_above_counts)
{
    char *top = file_make_temp_dir(&(struct err){""});
    put(top, "ci/cpu.max", "250000 100000\n");
    put(top, "ci/job/cpu.max", "max 100000\n");
    put(top, "cpu,cpuacct/old/cpu.cfs_quota_us", "50000\n");
    put(top, "cpu,cpuacct/old/cpu.cfs_period_us", "100000\n");
    ck_assert_uint_eq(parallel_quota("0::/ci/job\n", top), 3);
    ck_assert_uint_eq(parallel_quota("3:cpuset:/ci\n2:cpu,cpuacct:/old\n", top), 1);
    ck_assert_uint_gt(parallel_quota("0::/other\n", top), 1000);
    file_remove(AT_FDCWD, top);
    free(top);
}
