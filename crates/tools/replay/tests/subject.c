// The first byte of the input picks what the program does.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPAQUE __attribute__((noipa))

OPAQUE void target(void) {}
OPAQUE void detour(void) {}
OPAQUE void jump(unsigned long address) { ((void (*)(void))address)(); }
static void *in_thread(void *unused) { target(); return unused; }
static void leave(int signal) { (void)signal; _exit(9); }

// Leaves a process in a session of its own, which has written its id to the file `path`.
static void leave_daemon(const char *path) {
    int ready[2];
    char byte;
    if (pipe(ready)) abort();
    if (fork() == 0) {
        setsid();
        if (fork()) _exit(0);
        FILE *file = fopen(path, "a");
        fprintf(file, "%d\n", getpid());
        fclose(file);
        close(ready[1]);
        for (;;) pause();
    }
    close(ready[1]);
    if (read(ready[0], &byte, 1)) abort();
}

int main(int argc, char **argv) {
    unsigned char coin;
    pthread_t thread;
    struct rlimit core;
    long length = 1;
    switch (getchar()) {
    case 't': target(); break;
    case 'd': detour(); target(); break;
    case 'c': if (getrandom(&coin, 1, 0) == 1 && coin & 1) target(); break;
    case 'f': if (fork() == 0) target(); else wait(NULL); break;
    case 'p': pthread_create(&thread, NULL, in_thread, NULL); pthread_join(thread, NULL); break;
    case 'x': return argc + 1;
    case 'a': abort();
    case 'b': raise(SIGTRAP); break;
    case 'r': raise(SIGRTMIN + 1); break;
    case 's': signal(SIGSEGV, leave); jump(16); break;
    case 'j': jump(0xdeadbeef); break;
    case 'k': jump(0xdeadbee0); break;
    case 'i': return getppid() == 0;
    case 'm': return strpbrk(argv[0], argv[0]) == NULL;
    case 'M': return memchr(argv[0], 0, argc) != NULL;
    case 'e': return getenv("PATH") != NULL;
    case 'l': getrlimit(RLIMIT_CORE, &core); return core.rlim_max > 1 || getpgrp() != getpid();
    case 'n': while (getchar() != EOF) length++; return length % 251;
    case 'o': printf("%70000s", "ab"); fflush(stdout); detour(); fputs("cd", stdout); break;
    case 'u': fputs("abcd", stdout); fputs("abcd", stderr); abort();
    case 'v': return atoi(getenv("NUMBER"));
    case EOF: return argc > 1 && getc(fopen(argv[1], "r")) == 'F' && remove(argv[1]) == 0;
    case 'P': return lseek(0, 0, SEEK_CUR) != -1;
    case 'C': for (int fd = 3; fd < 1100; fd++) close(fd); target(); break;
    case 'R': closefrom(3); target(); break;
    case 'D': closefrom(3); for (int fd = 3; fd < 10; fd++) dup2(1, fd); target(); break;
    case 'N': return dup(0);
    case 'z': raise(SIGSTOP); target(); break;
    case 'Z':
        if ((length = fork()) == 0) { raise(SIGSTOP); target(); _exit(0); }
        waitpid(length, NULL, WUNTRACED);
        kill(length, SIGCONT);
        wait(NULL);
        break;
    case 'q': leave_daemon(argv[1]); break;
    case 'h': leave_daemon(argv[1]); for (;;) pause();
    }
    return 0;
}
