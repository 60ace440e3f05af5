// Prints the result or the error of many system calls. Its argument is a folder that holds the ten-byte file
// `given`, and `alias`, a link to that.
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define TRY(call) (errno = 0, show(__LINE__, #call, (call)))
#define BAD ((void *)8)
#define MAPS(...) (mmap(__VA_ARGS__) == MAP_FAILED ? -1 : 0)

// Under a 64-bit kernel, no buffer of a 32-bit process reaches past the last address.
#ifdef __i386__
#define ENDLESS BAD, 1
#else
#define ENDLESS text, -1
#endif

static char text[8192];

static long long show(int line, const char *call, long long result) {
    printf("%d: %s = %lld, errno %d\n", line, call, result, result == -1 ? errno : 0);
    return result;
}

static void dump(int fd) {
    int length = pread(fd, text, 64, 0);
    fwrite(text, 1, length < 0 ? 0 : length, stdout);
    printf(" (%d bytes)\n", length);
}

static void describe(const struct stat *s) {
    printf("mode %o, mine %d, device %u:%u", s->st_mode, s->st_uid == getuid() && s->st_gid == getgid(),
           major(s->st_rdev), minor(s->st_rdev));
    if (!S_ISDIR(s->st_mode)) printf(", %d links, %lld bytes", (int)s->st_nlink, (long long)s->st_size);
    puts("");
}

static void look(const char *path) {
    struct stat s;
    if (TRY(lstat(path, &s)) == 0) describe(&s);
}

static void streams(void) {
    struct stat s;
    int left;
    TRY(fstat(0, &s)), describe(&s);
    TRY(read(0, text, 3)), TRY(read(0, text, 0)), TRY(read(0, BAD, 1)), TRY(write(0, text, 1)), TRY(read(1, text, 1));
    TRY(ioctl(0, FIONREAD, &left)), TRY(left), TRY(isatty(0)), TRY(errno), TRY(write(1, BAD, 1)), TRY(write(1, BAD, 0));
    TRY(lseek(0, 0, SEEK_CUR)), TRY(pread(0, text, 1, 0)), TRY(pwrite(1, text, 1, 0)), TRY(fsync(1));
    TRY(posix_fadvise(0, 0, 0, POSIX_FADV_SEQUENTIAL)), TRY(ftruncate(1, 0)), TRY(MAPS(0, 1, PROT_READ, MAP_PRIVATE, 0, 0));
    struct iovec parts[] = { { text, 2 }, { BAD, 0 }, { text + 8, 4 } };
    TRY(readv(0, parts, 3)), TRY(readv(0, parts, -1)), fflush(stdout), TRY(writev(1, parts, 3));
    struct pollfd waits[] = { { 0, POLLIN }, { 1, POLLOUT }, { -1, POLLIN }, { 99, 0 } };
    TRY(poll(waits, 4, -1));
    for (int i = 0; i < 4; i++) TRY(waits[i].revents);
    int again = TRY(open("/dev/stdin", O_RDONLY | O_NONBLOCK));
    TRY(read(again, text, 2)), TRY(read(0, text, 99)), TRY(read(0, text, 99)), close(again);
    TRY(read(-1, text, 1)), TRY(close(3)), TRY(fstat(77, &s)), TRY(readv(77, BAD, 1)), TRY(open("/dev/fd/00", O_RDONLY));
}

static void descriptors(void) {
    int fd = TRY(open("given", O_RDONLY | O_CLOEXEC)), copy = TRY(dup(fd));
    TRY(fcntl(fd, F_GETFD)), TRY(fcntl(copy, F_GETFD)), TRY(fcntl(copy, F_SETFD, FD_CLOEXEC)), TRY(fcntl(copy, F_GETFD));
    TRY(read(fd, text, 4)), TRY(lseek(copy, 0, SEEK_CUR)), TRY(lseek(fd, -3, SEEK_END)), TRY(read(copy, text, 9));
    TRY(lseek(fd, -11, SEEK_END)), TRY(lseek(fd, 0, 9)), TRY(lseek(fd, 5000000000LL, SEEK_SET)), TRY(read(fd, text, 1));
    TRY(lseek(fd, 2, SEEK_DATA)), TRY(lseek(fd, 2, SEEK_HOLE)), TRY(lseek(fd, 10, SEEK_DATA));
    TRY(pread(fd, text, 4, 8)), TRY(pread(fd, text, 4, 1LL << 32)), TRY(pread(fd, text, 4, -1)), TRY(write(fd, text, 1));
    TRY(pread(fd, text, 4, LLONG_MAX - 3)), TRY(pread(fd, ENDLESS, 0)), TRY(posix_fadvise(fd, 0, -1, POSIX_FADV_NORMAL));
    TRY(dup2(fd, 20)), TRY(dup2(fd, fd)), TRY(dup3(fd, fd, 0)), TRY(dup3(fd, 21, O_CLOEXEC)), TRY(dup3(fd, 22, 1));
    TRY(dup2(50, 20)), TRY(dup2(fd, -1)), TRY(fcntl(fd, F_DUPFD, 20)), TRY(fcntl(fd, F_DUPFD_CLOEXEC, 10)), TRY(fcntl(fd, F_DUPFD, -1));
    TRY(fcntl(fd, F_SETFL, O_NONBLOCK | O_RDWR)), TRY(fcntl(20, F_GETFL) & 07777), TRY(ftruncate(fd, 0));
    TRY(posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL)), TRY(posix_fadvise(fd, 0, 0, 99)), TRY(flock(fd, LOCK_EX)), TRY(flock(fd, 0));
    for (int i = 3; i < 30; i++) close(i);
    fd = TRY(open("given", O_PATH));
    TRY(read(fd, text, 1)), TRY(lseek(fd, 0, SEEK_SET)), TRY(fchmod(fd, 0600)), close(fd);
}

static void pipes(void) {
    int ends[2];
    TRY(pipe2(ends, O_NONBLOCK)), TRY(ends[1]), TRY(read(ends[0], text, 1)), TRY(write(ends[1], "piped", 5));
    fd_set reads, writes;
    FD_ZERO(&reads);
    FD_ZERO(&writes);
    FD_SET(ends[0], &reads), FD_SET(ends[1], &writes);
    TRY(select(8, &reads, &writes, 0, 0)), TRY(read(ends[0], text, 2)), TRY(read(ends[0], text + 2, 9)), TRY(memcmp(text, "piped", 5));
    TRY(select(8, &reads, 0, 0, &(struct timeval){ 0, 100 })), TRY(FD_ISSET(ends[0], &reads));
    FD_SET(7, &reads), TRY(select(8, &reads, 0, 0, 0));
    close(ends[1]), TRY(read(ends[0], text, 1)), close(ends[0]);
    signal(SIGPIPE, SIG_IGN), pipe(ends), close(ends[0]), TRY(write(ends[1], "x", 1)), close(ends[1]), TRY(pipe(BAD));
}

static void devices(void) {
    const char *paths[] = { "/dev/null", "/dev/zero", "/dev/full", "/dev/urandom" };
    for (int i = 0; i < 4; i++) {
        int fd = open(paths[i], O_RDWR | O_TRUNC);
        look(paths[i]), TRY(read(fd, text, 5)), TRY(write(fd, text, 5)), TRY(lseek(fd, 9, SEEK_SET)), TRY(isatty(fd)), TRY(errno);
        TRY(write(fd, BAD, 1)), TRY(MAPS(0, 1, PROT_READ, MAP_PRIVATE, fd, 0)), close(fd);
    }
    struct pollfd pool = { open("/dev/random", O_RDWR), POLLIN | POLLOUT };
    TRY(poll(&pool, 1, 0)), TRY(pool.revents), close(pool.fd), TRY(truncate("/dev/null", 0));
    TRY(getrandom(text, 9, 0)), TRY(getrandom(text, 9, 64)), TRY(getrandom(BAD, 9, 0));
}

static void files(void) {
    umask(027);
    int fd = TRY(open("new", O_RDWR | O_CREAT | O_EXCL, 0666));
    TRY(open("new", O_RDWR | O_CREAT | O_EXCL, 0666)), TRY(write(fd, "abc", 3)), TRY(pwrite(fd, "xy", 2, 6)), TRY(write(fd, "d", 1));
    dump(fd), look("new"), TRY(ftruncate(fd, 2)), TRY(write(fd, "e", 1)), dump(fd), TRY(ftruncate(fd, -1)), TRY(fsync(fd));
    int log = TRY(open("alias", O_RDWR | O_APPEND));
    TRY(write(log, "!", 1)), TRY(lseek(log, 0, SEEK_CUR)), dump(log), TRY(truncate("given", 4)), dump(log), close(log);
    TRY(link("new", "twin")), look("twin"), TRY(link("new", "twin")), TRY(link(".", "dot")), TRY(unlink("new")), look("twin"), look("new");
    TRY(fchmod(fd, 0751)), TRY(access("twin", X_OK)), TRY(access("given", X_OK)), TRY(access("none", F_OK)), TRY(access("twin", 8));
    struct timespec times[] = { { 5, 6 }, { 7, 8 } };
    struct stat s;
    TRY(futimens(fd, times)), times[0].tv_nsec = UTIME_OMIT, times[1].tv_sec = 9, TRY(utimensat(AT_FDCWD, "twin", times, 0));
    fstat(fd, &s), describe(&s), TRY(s.st_atim.tv_sec), TRY(s.st_atim.tv_nsec), TRY(s.st_mtim.tv_sec), TRY(s.st_mtim.tv_nsec);
    memset(&s, 0, sizeof s);
#ifdef SYS_fstat64
    syscall(SYS_fstat64, fd, &s);
#else
    syscall(SYS_fstat, fd, &s);
#endif
    describe(&s), TRY(s.st_mtim.tv_sec), TRY(s.st_mtim.tv_nsec), TRY(s.st_blksize >= 512);
    struct statx x;
    TRY(statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &x)), TRY(x.stx_size), TRY(x.stx_mtime.tv_sec), TRY(x.stx_ino == s.st_ino);
    TRY(statx(fd, "", AT_EMPTY_PATH, 1u << 31, &x)), TRY(statx(fd, "", AT_EMPTY_PATH | AT_STATX_SYNC_TYPE, 0, &x));
    times[0].tv_nsec = 1000000000, TRY(futimens(fd, times)), TRY(fchown(fd, -1, getgid()));
    TRY(unlink("twin")), dump(fd), close(fd), fd = TRY(creat("given", 0)), look("given"), TRY(read(fd, text, 1));
    TRY(write(fd, "mapped", 6)), close(fd);
}

static void paths(void) {
    TRY(open("", O_RDONLY)), TRY(open(BAD, O_RDONLY)), TRY(open("given/", O_RDONLY)), TRY(open("given/x", O_RDONLY));
    TRY(open("none/x", O_CREAT, 0600)), TRY(open("none/", O_CREAT, 0600)), TRY(open(".", O_WRONLY)), TRY(open("given", O_DIRECTORY));
    TRY(open("alias", O_NOFOLLOW)), TRY(openat(99, "given", 0)), TRY(openat(0, "given", 0));
    memset(text, 'a', 300), text[300] = 0, TRY(open(text, 0)), memset(text, '/', 5000), TRY(open(text, 0));
    look("alias"), TRY(readlink("alias", text, 3)), TRY(readlink("given", text, 9)), TRY(readlink("none", text, 9)), TRY(readlink("alias", text, 0));
    TRY(symlink("loop", "loop")), TRY(open("loop", 0)), TRY(symlink("target", "dangling")), TRY(symlink("", "empty"));
    TRY(open("dangling", O_CREAT | O_EXCL, 0600)), close(TRY(open("dangling", O_CREAT, 0600))), look("target");
    TRY(mkdir("a", 0777)), TRY(mkdir("a/b/", 0700)), TRY(mkdir("a", 0777)), TRY(mkdir("x/y", 0777)), look("a"), look("a/b/../../given");
    TRY(mkdir("team", 0777)), TRY(chmod("team", 02755)), TRY(mkdir("team/own", 0755)), look("team/own"), TRY(rmdir("team/own")), TRY(rmdir("team"));
    TRY(rmdir("a")), TRY(rmdir("given")), TRY(rmdir("a/.")), TRY(unlink("a")), TRY(unlink("given/")), TRY(unlinkat(AT_FDCWD, "a", 1));
    TRY(rename("a", "a/b/c")), TRY(rename("a", "given")), TRY(rename("given", "a")), TRY(rename("a/b", "a")), TRY(rename("none", "z"));
    TRY(renameat2(AT_FDCWD, "target", AT_FDCWD, "given", RENAME_NOREPLACE)), TRY(rename("target", "a/b/moved")), TRY(rename("a", "z"));
    TRY(chdir("given")), TRY(chdir("z/b")), TRY(syscall(SYS_getcwd, text, 3)), puts(getcwd(text, sizeof text)), look("moved");
    int fd = open("../..", O_RDONLY | O_DIRECTORY);
    TRY(read(fd, text, 1)), TRY(fchdir(fd)), TRY(getdents64(fd, text, 8)), TRY(getdents64(0, text, 99)), close(fd);
    TRY(unlink("z/b/moved")), TRY(rmdir("z/b"));
    struct dirent **entries;
    for (int i = 0, count = scandir(".", &entries, 0, alphasort); i < count; i++) printf("%s %d\n", entries[i]->d_name, entries[i]->d_type);
    TRY(readlink("/proc/self/exe", text, sizeof text) > 0), TRY(open("/proc/self/exe", O_WRONLY)), TRY(rmdir("/"));
}

static void temporaries(void) {
    char first[] = "tXXXXXX", second[] = "tXXXXXX.c", folder[] = "tXXXXXX";
    int fd = TRY(mkstemp(first)), other = TRY(mkostemps(second, 2, O_CLOEXEC));
    TRY(write(fd, "x", 1)), look(first), TRY(fcntl(other, F_GETFD)), puts(second + 7), TRY(strncmp(first, second, 7) != 0);
    TRY(mkdtemp(folder) == folder), look(folder), close(fd), close(other);
    fd = TRY(open(".", O_TMPFILE | O_RDWR, 0600)), TRY(write(fd, "nameless", 8)), dump(fd), close(fd);
}

static void memory(void) {
    int fd = open("given", O_RDONLY), both = PROT_READ | PROT_WRITE, anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
    char *file = mmap(0, 100, both, MAP_PRIVATE, fd, 0), *zeros = mmap(0, 8192, both, anonymous, -1, 0);
    file[1] = 'x', puts(file), dump(fd), TRY(file[4095]), TRY(munmap(file + 1, 1)), TRY(munmap(file, 0)), TRY(munmap(file, 100));
    TRY(MAPS(0, 0, both, anonymous, -1, 0)), TRY(MAPS(0, 1, both, MAP_ANONYMOUS, -1, 0)), TRY(MAPS(0, 1, both, MAP_SHARED, fd, 0));
    TRY(MAPS(0, 1, PROT_READ, MAP_SHARED, fd, 0)), TRY(MAPS(0, 1, both, MAP_PRIVATE, 99, 0)), TRY(MAPS(0, 1, both, MAP_PRIVATE, fd, 1));
    TRY(MAPS(0, 0, both, MAP_PRIVATE, 99, 0));
    zeros[0] = 1, zeros[4096] = 2, TRY(madvise(zeros, 1, MADV_DONTNEED)), TRY(zeros[0]), TRY(madvise(zeros + 1, 1, MADV_NORMAL));
    zeros = mremap(zeros, 8192, 1 << 20, MREMAP_MAYMOVE), TRY(zeros[4096]), TRY(zeros[99999]), TRY(mremap(zeros, 1 << 20, 8192, 0) == zeros);
    TRY(mprotect(zeros, 1, PROT_READ)), TRY(pread(fd, zeros, 1, 0)), TRY(mprotect(zeros + 1, 1, PROT_READ)), close(fd);
    char *end = sbrk(0);
    TRY(brk(end + 9000)), end[8999] = 1, TRY((char *)sbrk(0) - end), TRY(brk(end));
}

static void process(void) {
    struct timespec before, after, nap = { 0, 2000000 };
    clock_gettime(CLOCK_MONOTONIC, &before), TRY(nanosleep(&nap, 0)), clock_gettime(CLOCK_MONOTONIC, &after);
    TRY((after.tv_sec - before.tv_sec) * 1000000000LL + after.tv_nsec - before.tv_nsec >= nap.tv_nsec);
    nap.tv_nsec = -1, TRY(nanosleep(&nap, 0)), TRY(clock_gettime(99, &nap)), TRY(clock_getres(CLOCK_REALTIME, 0));
    TRY(alarm(100)), TRY(alarm(0) > 0), TRY(alarm(0));
    struct itimerval timer;
    TRY(alarm(100)), TRY(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, &timer)), TRY(timer.it_value.tv_sec < 100);
    struct utsname name;
    struct sysinfo info;
    struct rlimit limit;
    struct rusage usage;
    cpu_set_t set;
    int word = 1;
    TRY(uname(&name)), puts(name.sysname), TRY(uname(BAD)), TRY(sysinfo(&info)), TRY(info.mem_unit > 0 && info.totalram >= info.freeram);
    TRY(getrlimit(RLIMIT_NOFILE, &limit)), TRY(getrlimit(99, &limit)), TRY(getrusage(RUSAGE_SELF, &usage)), TRY(getrusage(9, &usage));
    TRY(sched_getaffinity(0, sizeof set, &set)), TRY(CPU_COUNT(&set) > 0), TRY(sched_getaffinity(0, 1, &set)), TRY(sched_yield());
    TRY(geteuid()), TRY(getegid()), TRY(getgroups(0, 0)), TRY(getpid() == gettid()), TRY(getppid() == getpid());
    TRY(syscall(SYS_futex, &word, FUTEX_WAIT, 0, 0)), TRY(syscall(SYS_futex, &word, FUTEX_WAKE, 1));
    TRY(syscall(SYS_futex, (char *)&word + 1, FUTEX_WAKE, 1)), TRY(syscall(SYS_futex, &word, FUTEX_WAKE_BITSET, 1, 0, 0, 0)), TRY(prlimit(0, 99, 0, 0));
    puts(getenv("GIVEN")), TRY(getenv("OTHER") != 0);
}

// Whether a call leaves the time at which a file was last read as it was.
#define SPARES(path, call) (utimensat(AT_FDCWD, path, old, AT_SYMLINK_NOFOLLOW), call, lstat(path, &s), s.st_atime == 1)

static void corners(void) {
    struct timespec old[2] = { { 1 }, { 1 } }, invalid[2] = { { 0, -1 } }, none = { 0 };
    struct iovec nothing = { text, 0 };
    struct stat s;
    int fd = open("corner", O_RDWR | O_CREAT, 0644), word = 0;
    mkdir("nook", 0755), symlink("circle", "circle");
    TRY(syscall(SYS_utimensat, AT_FDCWD, NULL, NULL, 0)), TRY(syscall(SYS_utimensat, fd, NULL, NULL, AT_SYMLINK_NOFOLLOW));
    TRY(utimensat(AT_FDCWD, "absent", invalid, 0)), TRY(futimens(fd, invalid));
    TRY(SPARES("corner", read(fd, text, 1))), TRY(SPARES("corner", (write(fd, "x", 1), pread(fd, text, 0, 0))));
    TRY(SPARES("corner", read(open("corner", O_RDONLY | O_NOATIME), text, 1)));
    TRY(SPARES("circle", readlink("circle", text, 9))), TRY(SPARES("circle", stat("circle", &s)));
    TRY(writev(open("/dev/full", O_WRONLY), &nothing, 1)), TRY(readv(open("nook", O_RDONLY), &nothing, 1));
    TRY(open("nook/./", O_CREAT | O_EXCL | O_WRONLY, 0644)), TRY(open("circle/", O_CREAT | O_WRONLY, 0644));
    TRY(renameat2(AT_FDCWD, "corner/", AT_FDCWD, "circle", RENAME_NOREPLACE));
    memset(text, 7, 99), TRY(syscall(SYS_getdents64, open("nook", O_RDONLY), text, 99)), TRY(text[23]);
    TRY(syscall(SYS_getdents64, open("nook", O_RDONLY), text, 1U << 31));
    TRY(syscall(SYS_ppoll, NULL, 0L, &none, text, 4L)), TRY(ppoll(0, 0, &none, BAD)), TRY(pselect(0, 0, 0, 0, &none, BAD));
    TRY(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, invalid)), TRY(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, BAD));
    TRY(syscall(SYS_futex, NULL, FUTEX_WAKE, 1)), TRY(syscall(SYS_futex, NULL, FUTEX_WAKE_PRIVATE, 1));
    TRY(syscall(SYS_set_robust_list, text, 1L)), TRY(syscall(SYS_rt_sigaction, 0, BAD, NULL, 8L));
    stack_t disarmed = { 0, SS_DISABLE | INT_MIN }, disabled = { 0, SS_DISABLE };
    TRY(sigaltstack(&disarmed, 0)), TRY(sigaltstack(&disabled, &disarmed)), TRY(disarmed.ss_flags);
    TRY(lstat("/proc/self/exe", &s)), TRY(s.st_size);
    int top = open(".", O_RDONLY);
    memset(text, 'd', 250), text[250] = 0;
    for (int depth = 0; depth < 17; depth++) mkdir(text, 0755), chdir(text);
    TRY(syscall(SYS_getcwd, text, sizeof text)), fchdir(top);
}

static void signals(void) {
    struct sigaction action = { .sa_handler = exit, .sa_flags = SA_RESTART | 0x400 }, old;
    sigaddset(&action.sa_mask, SIGKILL), sigaddset(&action.sa_mask, SIGINT);
    TRY(sigaction(SIGUSR1, &action, 0)), TRY(sigaction(SIGUSR1, 0, &old)), TRY(old.sa_handler == exit), TRY(old.sa_flags & (SA_RESTART | 0x400));
    TRY(sigismember(&old.sa_mask, SIGKILL)), TRY(sigismember(&old.sa_mask, SIGINT)), TRY(sigaction(SIGKILL, &action, 0));
    stack_t stack = { text, 0, 100 }, before;
    TRY(sigaltstack(0, &before)), TRY(before.ss_flags), TRY(sigaltstack(&stack, 0)), stack.ss_size = 1 << 16, stack.ss_sp = malloc(1 << 16);
    TRY(sigaltstack(&stack, 0)), stack.ss_flags = 9, TRY(sigaltstack(&stack, 0)), sigaltstack(0, &before), TRY(before.ss_size);
    sigset_t set, pending;
    sigemptyset(&set), sigaddset(&set, SIGTERM), sigaddset(&set, SIGUSR2), TRY(sigprocmask(9, &set, 0)), TRY(sigprocmask(SIG_BLOCK, &set, 0));
    TRY(raise(SIGCHLD)), TRY(kill(getpid(), 0)), TRY(kill(getpid(), 99)), TRY(raise(SIGTERM)), TRY(raise(SIGUSR2)), signal(SIGUSR2, SIG_IGN);
    sigpending(&pending), TRY(sigismember(&pending, SIGTERM)), TRY(sigismember(&pending, SIGUSR2));
    sigset_t stop;
    sigemptyset(&stop), sigaddset(&stop, SIGTSTP), sigprocmask(SIG_BLOCK, &stop, 0), raise(SIGTSTP), raise(SIGCONT);
    sigpending(&pending), TRY(sigismember(&pending, SIGTSTP));
    ucontext_t context;
    TRY(getcontext(&context)), TRY(sigismember(&context.uc_sigmask, SIGTERM)), TRY(sigismember(&context.uc_sigmask, SIGINT));
    puts("unblocking"), fflush(stdout), sigprocmask(SIG_UNBLOCK, &set, 0);
}

int main(int argc, char **argv) {
    if (chdir(argv[1])) return 1;
    for (int fd = 3; fd < 100; fd++) close(fd);
    streams(), descriptors(), pipes(), devices(), paths(), files(), temporaries(), memory(), process(), corners(), signals();
    return 0;
}
