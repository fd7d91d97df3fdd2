/* Results on their way to the disk. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "driver/system/output.h"
#include "tests/unit/unit.h"

static struct err err;
static char *scratch;

static void enter(void)
{
    scratch = file_make_temp_dir(&err);
    ck_assert(scratch && chdir(scratch) == 0);
}

static void leave(void)
{
    file_remove(AT_FDCWD, scratch);
    free(scratch);
}

static const char *content(const char *path)
{
    static char text[64];
    struct buf bytes = {0};
    file_read(path, sizeof text - 1, &bytes, &err);
    snprintf(text, sizeof text, "%s", buf_text(&bytes));
    buf_free(&bytes);
    return text;
}

static size_t entries(void)
{
    struct strv names = {0};
    file_list(AT_FDCWD, ".", &names);
    size_t count = names.count;
    strv_free(&names);
    return count;
}

TEST(an_output_has_one_writer_by_any_name_and_keeps_links_and_permissions)
{
    struct output first, second;
    struct stat status;
    enter();
    ck_assert(file_replace("real", "old", 3, &err) && chmod("real", 0640) == 0);
    ck_assert(symlink("real", "link") == 0);
    ck_assert(output_claim(&first, "link", &err));
    ck_assert(!output_claim(&second, "./real", &err));
    ASSERT_HAS(err.text, "another ccgym is writing ./real");
    output_release(&second);
    ck_assert(output_write(&first, "link", "new", 3, &err));
    ck_assert_str_eq(content("real"), "old");
    ck_assert(output_commit(&first, &err));
    output_release(&first);
    ck_assert_str_eq(content("real"), "new");
    ck_assert(lstat("link", &status) == 0 && S_ISLNK(status.st_mode));
    ck_assert(stat("real", &status) == 0 && (status.st_mode & 0777) == 0640);
    ck_assert_uint_eq(entries(), 2);
    leave();
}

TEST(a_write_that_fails_keeps_the_old_output)
{
    static const char large[4096];
    struct output output;
    struct rlimit limit;
    enter();
    ck_assert(file_replace("a", "old", 3, &err) && mkdir("b", 0777) == 0);
    ck_assert(output_claim(&output, "a", &err));
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, limit.rlim_max});
    bool fits = output_write(&output, "a", large, sizeof large, &err);
    setrlimit(RLIMIT_FSIZE, &limit);
    ck_assert(!fits);
    ASSERT_HAS(err.text, "/a: File too large");
    ck_assert(output_write(&output, "a", "new", 3, &err));
    ck_assert(output_write(&output, "b", "new", 3, &err));
    ck_assert(!output_commit(&output, &err));
    output_release(&output);
    ck_assert_str_eq(content("a"), "old");
    ck_assert_uint_eq(entries(), 2);
    leave();
}

static const char *const parts[] = {"a", "b/c", "b/d", "main", "z"};

static bool write_edition(const struct output *output, unsigned edition)
{
    char text[16];
    size_t size = (size_t)snprintf(text, sizeof text, "%u", edition);
    for (size_t i = 0; i < COUNT(parts); i++)
        if (!output_write(output, parts[i], text, size, &err))
            return false;
    return output_commit(output, &err);
}

TEST(a_writer_that_is_killed_at_any_point_leaves_one_whole_edition)
{
    struct output output;
    enter();
    for (uint64_t dice = 1, round = 0; round < 60; round++) {
        ck_assert(output_claim(&output, "main", &err) && write_edition(&output, 0));
        output_release(&output);
        ck_assert_uint_eq(entries(), 4);
        pid_t pid = fork();
        if (!pid) {
            output_claim(&output, "main", &err);
            for (unsigned edition = 1; edition < 10000; edition++)
                write_edition(&output, edition);
            _exit(1);
        }
        usleep((useconds_t)(random_next(&dice) % 8000));
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        ck_assert(output_settle("main", &err));
        char *edition = mem_string(content("main"));
        ck_assert(*edition);
        for (size_t i = 0; i < COUNT(parts); i++)
            ck_assert_str_eq(content(parts[i]), edition);
        free(edition);
    }
    leave();
}
