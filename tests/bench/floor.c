/* usage: floor BASE [spin]

 *        floor -- CLANG ARGS...
 * The least that a host can do: a blocking read and a write for each decision. It answers with the
 * last feature, which is the inliner's default. With a compiler, it makes a pair for that.
 * With `spin` it never sleeps, which is the most that polling can gain. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char in_path[4200], out_path[4200];

static void name_pair(const char *base)
{
    snprintf(in_path, sizeof in_path, "%s.in", base);
    snprintf(out_path, sizeof out_path, "%s.out", base);
}

/* An observation is smaller than PIPE_BUF, and so comes whole. A header ends with a brace. */
static int serve(bool spins)
{
    static char bytes[65536];
    int advice = open(in_path, O_RDWR), observations = open(out_path, O_RDONLY);
    if (spins)
        fcntl(observations, F_SETFL, O_NONBLOCK);
    for (ssize_t got;
         (got = read(observations, bytes, sizeof bytes)) > 0 || (got && errno == EAGAIN);)
        if (got > 9 && bytes[got - 1] == '\n' && !bytes[got - 2] &&
            write(advice, bytes + got - 9, 8) < 0)
            return 1;
    return advice < 0 || observations < 0;
}

static int host(char **command, int count)
{
    char dir[] = "/tmp/floor-XXXXXX", base[40], option[100];
    char **argv = calloc((size_t)count + 9, sizeof *argv);
    if (!argv || !mkdtemp(dir))
        exit(1);
    snprintf(base, sizeof base, "%s/pair", dir);
    snprintf(option, sizeof option, "-inliner-interactive-channel-base=%s", base);
    name_pair(base);
    char *options[] = {"-mllvm", "-enable-ml-inliner=release",
                       "-mllvm", option,
                       "-mllvm", "-inliner-interactive-include-default",
                       "-mllvm", "-ml-advisor-size-increase-threshold=1e9"};
    memcpy(argv, command, (size_t)count * sizeof *argv);
    memcpy(argv + count, options, sizeof options);
    int status = mkfifo(in_path, 0600) < 0 || mkfifo(out_path, 0600) < 0;
    if (!status && fork() == 0)
        _exit(execvp(argv[0], argv));
    alarm(600); /* in case the compiler never opens the pair */
    if (!status && (serve(false) || wait(&status) < 0))
        status = 1;
    unlink(in_path);
    unlink(out_path);
    rmdir(dir);
    free(argv);
    return status != 0;
}

int main(int count, char **args)
{
    if (count > 2 && !strcmp(args[1], "--"))
        return host(args + 2, count - 2);
    name_pair(count > 1 ? args[1] : "");
    return serve(count > 2);
}
