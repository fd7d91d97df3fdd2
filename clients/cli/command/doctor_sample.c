#include "clients/cli/command/doctor_sample.h"

#include "base/file.h"

/* More values live across a loop of calls than any target has registers. */
enum { VALUES = 40 };

struct language {
    const char *file;
    const char *start, *load, *middle, *use, *end; /* `load` and `use` repeat, with # as a number */
};

static const struct language c = {
    "sample.c",
    "long tick(long);\n"
    "static long twice(long x) { return x > 9 ? tick(x) + tick(x + 1) : x; }\n"
    "void work(volatile long *p, long n) {\n",
    "  long v# = p[#];\n",
    "  for (long i = twice(n); i < twice(n + 1); i++) {\n",
    "    v# = v# * i + p[0]; p[#] = v#;\n",
    "  }\n}\n"};

static const struct language rust = {
    "sample.rs",
    "extern \"C\" { fn tick(x: i64) -> i64; }\n"
    "unsafe fn twice(x: i64) -> i64 { if x > 9 { tick(x) + tick(x + 1) * tick(x + 2) + tick(x + 3) "
    "} else { x } }\n"
    "#[no_mangle] pub unsafe fn work(p: *mut i64, n: i64) {\n",
    "  let mut v# = p.add(#).read_volatile();\n",
    "  let mut i = twice(n); while i < twice(n + 1) { i += 1;\n",
    "    v# = v# * i + p.read_volatile(); p.add(#).write_volatile(v#);\n",
    "  }\n}\n"};

static const struct language ir = {
    "sample.ll",
    "declare i64 @tick(i64)\n"
    "define internal i64 @twice(i64 %x) {\n"
    "  %a = call i64 @tick(i64 %x)\n  %b = call i64 @tick(i64 %a)\n  ret i64 %b\n}\n"
    "define void @work(ptr %p, i64 %n) {\n",
    "  %v# = load volatile i64, ptr %p\n",
    "  br label %loop\nloop:\n  %i = call i64 @twice(i64 %n)\n  %j = call i64 @twice(i64 %i)\n",
    "  %w# = mul i64 %v#, %j\n  store volatile i64 %w#, ptr %p\n",
    "  %done = icmp eq i64 %i, 0\n  br i1 %done, label %out, label %loop\nout:\n  ret void\n}\n"};

static void repeat(struct buf *out, const char *line)
{
    for (int value = 0; value < VALUES; value++) {
        for (const char *at = line; *at; at++) {
            if (*at == '#')
                buf_printf(out, "%d", value);
            else
                buf_append(out, at, 1);
        }
    }
}

bool doctor_sample(const struct compiler *compiler, const char *dir, struct strv *argv,
                   struct err *err)
{
    const struct family *family = compiler->family;
    const struct language *language = &ir;
    strv_add(argv, compiler->path);
    if (!strcmp(family->language, "c")) {
        language = &c;
        STRV_ADD(argv, "-O2", "-w", "-c", "-x", "c");
    } else if (!strcmp(family->language, "rust")) {
        language = &rust;
        STRV_ADD(argv, "-O", "--crate-type=lib", "--emit=obj");
    } else {
        strv_add(argv, "-O2");
    }
    STRV_ADD(argv, language->file, "-o", "out");

    struct buf text = {0};
    buf_puts(&text, language->start);
    repeat(&text, language->load);
    buf_puts(&text, language->middle);
    repeat(&text, language->use);
    buf_puts(&text, language->end);
    bool ok = file_replace(file_in(dir, language->file).text, text.data, text.size, err);
    buf_free(&text);
    return ok;
}
