// Small programs that each lean on one part of the system. The first argument picks one, which exits with 42 if
// it gets to its goal.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SCENE(name) if (!strcmp(argv[1], name))
#define GOAL(condition) return (condition) ? 42 : 0

static unsigned char in[600], luck[24];

static void stutter(int is_long) {
    if (is_long) write(1, "he", 2);
    else write(1, "h", 1);
}

static int output(char **argv) {
    read(0, in, 8);
    SCENE("spans") write(1, "xab", 3), write(2, "-", 1), write(1, "a", 1), write(1, in, 2);
    SCENE("length") write(1, "yes, no", in[0] & 7), write(1, "!", 1);
    SCENE("buffered") printf("hello"), _exit(0);
    SCENE("redirected") dup2(open("/dev/null", O_WRONLY), 1), write(1, "hello", 5);
    SCENE("reopened") write(open("/dev/stdout", O_WRONLY), "hello", 5);
    SCENE("merges") {
        getrandom(luck, sizeof luck, 0);
        for (int i = 0; i < sizeof luck; i++) stutter(luck[i] & 1);
        write(1, in, 5);
    }
    SCENE("coin") getrandom(luck, 1, 0), write(1, luck[0] & 1 ? "he" : "ha", 2), write(1, "llo", 3);
    return 0;
}

static int input(char **argv) {
    struct stat status;
    SCENE("sized") GOAL(read(0, in, sizeof in) == 301 && in[300] == 'z');
    SCENE("mapped") {
        int fd = open(argv[2], O_RDONLY);
        fstat(fd, &status);
        char *file = mmap(0, 4096, PROT_READ, MAP_PRIVATE, fd, 0);
        GOAL(status.st_size == 3 && file[2] == 'm' && !file[3] && read(0, in, 1) == 0);
    }
    SCENE("argument") GOAL(argv[2][5] == 'x' && !argv[2][6]);
    SCENE("past-argument") GOAL(!argv[2][0] && argv[2][1] == 'x');
    return output(argv);
}

// What a simple model of the kernel would call certain or impossible.
static int subtleties(char **argv) {
    struct stat before, after;
    int self = open(argv[0], O_RDONLY), both = PROT_READ | PROT_WRITE;
    SCENE("endless-buffer") GOAL(read(self, &before, 1L << 50) < 0);
    SCENE("long-buffer") GOAL(read(open("/dev/null", O_RDONLY), &before, 1L << 33) == 0);
    SCENE("time-left") {
        struct timeval limit = { 5 };
        fd_set set = { 1 << 1 };
        GOAL(select(2, 0, &set, 0, &limit) == 1 && (argv[2] ? limit.tv_sec <= 5 : limit.tv_sec == 5));
    }
    SCENE("touched") {
        int fd = fileno(tmpfile());
        fstat(fd, &before), fchmod(fd, 0), fstat(fd, &after);
        GOAL(after.st_mtime == before.st_ctime && (argv[2] || after.st_ctime == before.st_ctime));
    }
    SCENE("two-views") {
        int fd = fileno(tmpfile());
        ftruncate(fd, 1);
        volatile char *first = mmap(0, 1, PROT_READ, MAP_PRIVATE, fd, 0), *second = mmap(0, 1, both, MAP_SHARED, fd, 0);
        GOAL((*second = 1, *first));
    }
    SCENE("sealed") GOAL(mprotect(mmap(0, 1, PROT_READ, MAP_SHARED, self, 0), 1, both));
    SCENE("refilled") {
        char *first = mmap(0, 8192, both, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        munmap(first, 4096);
        char *second = mmap(0, 4096, both, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        GOAL((munmap(first, 8192), !*second));
    }
    SCENE("linked-library") GOAL((symlink(argv[0], "/tmp/linked.so"), dlopen("/tmp/linked.so", RTLD_NOW)));
    SCENE("mapped-lock") {
        flock(self, LOCK_EX), mmap(0, 1, PROT_READ, MAP_PRIVATE, self, 0), close(self);
        GOAL(flock(open(argv[0], O_RDONLY), LOCK_EX | LOCK_NB));
    }
    SCENE("past-zero") GOAL(*(char *)mmap(0, 4096, both, MAP_SHARED, open("/dev/zero", O_RDWR), 4096));
    SCENE("on-signal-stack") {
        stack_t stack = { (char *)&stack - 8192, 0, 16384 };
        GOAL((sigaltstack(&stack, 0), sigaltstack(0, &stack), stack.ss_flags));
    }
    SCENE("null-path") GOAL(!syscall(SYS_newfstatat, self, NULL, &before, AT_EMPTY_PATH));
    close(self);
    return input(argv);
}

static int files(char **argv) {
    SCENE("read-back") {
        FILE *file = tmpfile();
        getrandom(luck, 1, 0), read(0, in, 1);
        if (luck[0] & 1) write(fileno(file), in, 1);
        else write(fileno(file), "k", 1);
        GOAL(pread(fileno(file), in + 1, 1, 0) == 1 && in[1] == 'k');
    }
    SCENE("opens") GOAL(read(open(argv[2] + 1, O_RDONLY), in, 1) == 1);
    SCENE("socket") GOAL(socket(AF_UNIX, SOCK_STREAM, 0) >= 0);
    SCENE("dlopen") GOAL(dlsym(dlopen("libm.so.6", RTLD_NOW), "cos") != 0);
    SCENE("sleeps") {
        time_t before = time(0);
        sleep(2);
        GOAL(time(0) - before >= 2);
    }
    return subtleties(argv);
}

static int failing_calls(char **argv) {
    SCENE("trusts") GOAL(read(0, in, 4) == 4);
    SCENE("disk-full") GOAL(open("/tmp/new", argv[2] ? O_CREAT : O_RDONLY, 0600) < 0 && errno == ENOSPC);
    SCENE("loops") {
        int done = 0;
        for (int got; (got = read(0, in + done, 4 - done)) > 0;) done += got;
        for (int sent = 0, put = 0; sent < done && put >= 0; sent += put) put = write(1, in + sent, done - sent);
        return 0;
    }
    return files(argv);
}

int main(int argc, char **argv) {
    char *value;
    SCENE("mode") GOAL((value = getenv("MODE")) && !strcmp(value, "fast"));
    SCENE("twice") GOAL(getenv("MODE") == secure_getenv("MODE"));
    SCENE("set") GOAL((setenv("A", "1", 1), unsetenv("B"), putenv("C=3"), *getenv("A") == '1' && !getenv("B") && *getenv("C") == '3'));
    SCENE("default") GOAL((setenv("MODE", "1", 0), *getenv("MODE") == '1'));
    SCENE("cleared") GOAL((clearenv(), !getenv("MODE")));
    SCENE("long") GOAL((value = getenv("MODE")) && strlen(value) > 1000);
    SCENE("far") GOAL((value = getenv("MODE")) && strlen(value) > 1000 && value[500] == 'x');
    return failing_calls(argv);
}
