/* The socket's messages. */
#include "proto/job_message.h"
#include "tests/unit/unit.h"

TEST(a_request_arrives_whole_at_every_split_with_any_bytes_in_it)
{
    struct job_request sent = {.directory = "/a\xff",
                               .compiler = "cc",
                               .compiler_version = "v",
                               .llvm = 22},
                       got;
    struct buf bytes = {0};
    STRV_ADD(&sent.command, "cc", "", "new\nline\xfe");
    STRV_ADD(&sent.sources, "a.c");
    job_request_write(&bytes, &sent);
    for (size_t split = 0; split < bytes.size; split++) {
        struct message_reader reader = {0};
        struct message message;
        struct err err;
        buf_append(&reader.input, bytes.data, split);
        ck_assert_int_eq(message_take(&reader, &message, &err), MESSAGE_INCOMPLETE);
        buf_append(&reader.input, bytes.data + split, bytes.size - split);
        ck_assert_int_eq(message_take(&reader, &message, &err), MESSAGE_TAKEN);
        ck_assert(job_request_read(&got, &message, &err));
        ck_assert_str_eq(got.directory, sent.directory);
        ck_assert_uint_eq(got.command.count, 3);
        ck_assert_str_eq(got.command.items[2], sent.command.items[2]);
        ck_assert_str_eq(got.sources.items[0], "a.c");
        job_request_free(&got);
        message_reader_free(&reader);
    }
    strv_free(&sent.command);
    strv_free(&sent.sources);
    buf_free(&bytes);
}

TEST(a_message_past_the_limit_is_refused_by_its_head)
{
    struct message_reader reader = {0};
    struct message message;
    struct err err;
    message_start(&reader.input, MESSAGE_JOB, NULL, MESSAGE_LIMIT + 1);
    ck_assert_int_eq(message_take(&reader, &message, &err), MESSAGE_MALFORMED);
    ASSERT_HAS(err.text, "past the limit");
    message_reader_free(&reader);
}

TEST(a_daemon_cannot_put_a_path_or_option_on_a_command_line)
{
    static const char *const names[] = {"../x", "x -load=y", ""};
    for (size_t i = 0; i < COUNT(names); i++) {
        struct job_grant grant = {.pair_count = 1, .pairs = {{"llvm-inline", names[i], 0}}};
        struct message_reader reader = {0};
        struct message message;
        struct err err;
        job_grant_write(&reader.input, &grant);
        ck_assert_int_eq(message_take(&reader, &message, &err), MESSAGE_TAKEN);
        ck_assert(!job_grant_read(&grant, &message, &err));
        message_reader_free(&reader);
    }
}
