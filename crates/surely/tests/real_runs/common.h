// What every generated program starts with, after its SALT.
#define _GNU_SOURCE
#include <cpuid.h>
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#define NOINLINE __attribute__((noinline))

// The same value, of which the compiler knows nothing.
#define HIDE(value) ({ __auto_type hidden = (value); __asm__ volatile("" : "+r"(hidden) : : "memory"); hidden; })

static char **arguments, **variables;
static int argument_count;
static volatile int sink;

// Ends the program, by way of the goal if `yes`.
_Noreturn void conclude(int yes);

static inline void say_reached(void) { sink = write(1, "reached\n", 8); }

// One bit that all of a value decides, so that a wrong value shows in half of the programs.
static inline int some_bit(uint64_t value) { return (value + 1) * SALT >> 63; }

static inline uint64_t hash(const char *text) {
    uint64_t sum = 0;
    while (*text) sum = sum * 31 + *text++;
    return sum;
}

static inline struct timespec now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time;
}

static inline int is_before(struct timespec a, struct timespec b) {
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec < b.tv_nsec);
}

static inline struct timespec plus_seconds(struct timespec time, int seconds) {
    time.tv_sec += seconds;
    return time;
}

static inline uint32_t random_word(void) {
    uint32_t word;
    sink = getrandom(&word, sizeof word, 0);
    return word;
}

static inline char *map(size_t size) {
    return mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// So many letters `a`, with no terminator, right before a page that cannot be touched.
static inline char *before_a_hole(size_t size) {
    char *pages = map(8192);
    mprotect(pages + 4096, 4096, PROT_NONE);
    return HIDE((char *)memset(pages + 4096 - size, 'a', size));
}

static inline int make_file(const char *name) { return open(name, O_RDWR | O_CREAT | O_TRUNC, 0666); }

static inline struct stat status_of(int descriptor) {
    struct stat status = {0};
    fstat(descriptor, &status);
    return status;
}

// A call's result, or its error as a negative number.
static inline long outcome(long result) { return result < 0 ? -errno : result; }
