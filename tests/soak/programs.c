/* usage: programs MILLISECONDS NAME...
 * Runs each named function of this executable as if it were main, with that much CPU time, and
 * prints a line for it: its name, and its output or how it died. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void become(const char *name, long millis)
{
    int (*program)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, name);
    struct itimerval limit = {.it_value = {millis / 1000, millis % 1000 * 1000}};
    setitimer(ITIMER_PROF, &limit, NULL);
    exit(program ? program() : 127);
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        int status = 0;
        printf("%s ", argv[i]);
        fflush(stdout);
        pid_t child = fork();
        if (!child)
            become(argv[i], strtol(argv[1], NULL, 10));
        if (child < 0 || waitpid(child, &status, 0) < 0)
            return 1;
        if (WIFSIGNALED(status))
            printf("died: %s\n", strsignal(WTERMSIG(status)));
        else if (status)
            printf("died: status %d\n", WEXITSTATUS(status));
    }
    return 0;
}
