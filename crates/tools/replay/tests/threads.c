// The first byte of the input picks what the program does. `mark` gives schedules a place to name.
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OPAQUE __attribute__((noipa))

OPAQUE void target(void) {}
OPAQUE void mark(void) {}

static volatile int counter, flag;
static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_t threads[3];

static void start(int count, void *(*body)(void *)) {
    for (long i = 0; i < count; i++) pthread_create(&threads[i], NULL, body, (void *)i);
}

static void run(int count, void *(*body)(void *)) {
    start(count, body);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static void *add_thrice(void *unused) {
    for (int i = 0; i < 3; i++) {
        int seen = counter;
        mark();
        counter = seen + 1;
    }
    return unused;
}

#ifdef __x86_64__
// Each starts with the instruction that adds.
void add_in_one(volatile int *), add_locked(volatile int *), add_global(void);
__asm__(".text\n"
        "add_in_one: addl $1, (%rdi); ret\n"
        "add_locked: lock addl $1, (%rdi); ret\n"
        "add_global: addl $1, counter(%rip); ret\n");

static void *add_each_way(void *unused) {
    add_in_one(&counter);
    add_locked(&counter);
    add_global();
    return unused;
}
#endif

static void *lock_both(void *first) {
    pthread_mutex_lock(&locks[(long)first]);
    pthread_mutex_lock(&locks[!first]);
    pthread_mutex_unlock(&locks[!first]);
    pthread_mutex_unlock(&locks[(long)first]);
    return NULL;
}

static void *append_digit(void *index) {
    pthread_mutex_lock(&locks[0]);
    mark();
    counter = counter * 4 + (long)index + 1;
    pthread_mutex_unlock(&locks[0]);
    return NULL;
}

static void *relock(void *unused) {
    pthread_mutex_lock(&locks[0]);
    pthread_mutex_lock(&locks[0]);
    return unused;
}

static void *set_flag(void *unused) { flag = 1; return unused; }
static void *spin(void *unused) { while (!flag) {} return unused; }
static void *doze(void *unused) { sleep(1000); return unused; }
static void *leave(void *unused) { exit(5); return unused; }
static void *crash(void *unused) { abort(); return unused; }
static void count_signal(int signal) { (void)signal; counter++; }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void alarm_in(long microseconds) {
    signal(SIGALRM, count_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

static void await_event(int descriptor) {
    struct epoll_event event = {EPOLLIN};
    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event);
    epoll_wait(poller, &event, 1, -1);
}

int main(int argc, char **argv) {
    struct itimerspec distant = {.it_value.tv_sec = 1000};
    int ends[2], seen;
    char byte;
    static fd_set set;
    double began;
    timer_t timer;
    pid_t child;
    if (argc > 1) { target(); return 0; }
    if (pipe(ends)) abort();
    switch (getchar()) {
    // Races.
    case 'u': run(2, add_thrice); return counter;
#ifdef __x86_64__
    case 'i': run(2, add_each_way); return counter;
#endif
    case 'o': run(2, lock_both); break;
    case 'w': run(3, append_digit); return counter;
    case 'z': start(1, set_flag); usleep(1); return flag;
    case 'Z': start(1, set_flag); pthread_exit(NULL);
    case 't': began = now(); mark(); return now() - began >= 0.3;
    case 'f':
        if (fork() == 0) { mark(); mark(); _exit(write(ends[1], "c", 1)); }
        mark();
        if (write(ends[1], "p", 1) != 1 || wait(&seen) < 0 || seen != 1 << 8) abort();
        return read(ends[0], &byte, 1) == 1 && byte == 'c';
    case 'g':
        if (fork() == 0) _exit(0);
        if (fork() == 0) _exit(write(ends[1], "c", 1));
        usleep(30000);
        if (write(ends[1], "p", 1) != 1) abort();
        while (wait(NULL) > 0) {}
        return read(ends[0], &byte, 1) == 1 && byte == 'c';
    case 'a': alarm_in(50000); add_thrice(NULL); usleep(100000); return counter;
    case 'E': alarm_in(20000); for (began = now(); now() - began < 0.05;) {} add_thrice(NULL); return counter;

    // Deadlocks.
    case '1': run(2, relock); break;
    case '2': if (fork() == 0) return read(ends[0], &byte, 1); wait(NULL); break;
    case '3': start(1, relock); pthread_exit(NULL);
    case '4': poll(&(struct pollfd){ends[0], POLLIN}, 1, -1); break;
    case '5': alarm(1000); alarm(0); relock(NULL); break;
    case '6': alarm_in(20000); relock(NULL); break;
    case '7': FD_SET(ends[0], &set); select(ends[0] + 1, &set, NULL, NULL, NULL); break;
    case '8': await_event(eventfd(0, 0)); break;

    // Hangs that are none.
    case 's': start(1, spin); relock(NULL); break;
    case 'd': start(1, doze); relock(NULL); break;
    case 'm': alarm(1000); relock(NULL); break;
    case 'p': timer_create(CLOCK_MONOTONIC, NULL, &timer); timer_settime(timer, 0, &distant, NULL); pause(); break;
    case 'r':
        timerfd_settime(seen = timerfd_create(CLOCK_MONOTONIC, 0), 0, &distant, NULL);
        poll(&(struct pollfd){seen, POLLIN}, 1, -1);
        break;
    case 'P': await_event(STDOUT_FILENO); break;
    case 'c': if (fork() == 0) doze(NULL); wait(NULL); break;

    // Endings.
    case 'x': run(1, leave); break;
    case 'k': run(1, crash); break;
    case 'K': if (fork() == 0) abort(); wait(NULL); break;
    case 'e': posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *[]){argv[0], "again", NULL}, environ); wait(NULL); break;
    case 'y': return system("exit 3") >> 8;
    }
    return 0;
}
