// Two readings of one clock.
// luck: time
PROBE {
    clockid_t clock = ONE_OF(CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC_COARSE, CLOCK_BOOTTIME, CLOCK_MONOTONIC_RAW, CLOCK_PROCESS_CPUTIME_ID);
    struct timespec first = now(clock);
    ONE_OF(, usleep(NUMBER(1, 900)), sched_yield());
    struct timespec second = now(clock);
    return ONE_OF(is_before(first, second), is_before(first, second), is_before(second, first));
}

// A coarse clock against its fine one.
// luck: time
PROBE {
    clockid_t clocks[] = ONE_OF({CLOCK_REALTIME, CLOCK_REALTIME_COARSE}, {CLOCK_MONOTONIC, CLOCK_MONOTONIC_COARSE});
    int order = NUMBER(0, 1);
    struct timespec first = now(clocks[order]);
    ONE_OF(, usleep(NUMBER(1, 900)));
    return is_before(now(clocks[!order]), first);
}

// How far a coarse clock lags.
// luck: time
PROBE {
    struct timespec fine = now(CLOCK_MONOTONIC), coarse = now(CLOCK_MONOTONIC_COARSE);
    return fine.tv_sec == coarse.tv_sec && fine.tv_nsec - coarse.tv_nsec > NUMBER(1, 12) * 1000000;
}

// A sleep lasts at least as long as was asked.
// luck: time
PROBE {
    enum { MICROSECONDS = NUMBER(10, 900) };
    clockid_t clock = ONE_OF(CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_MONOTONIC_COARSE, CLOCK_THREAD_CPUTIME_ID);
    struct timespec first = now(clock), pause = {0, MICROSECONDS * 1000};
    ONE_OF(nanosleep(&pause, 0), clock_nanosleep(CLOCK_MONOTONIC, 0, &pause, 0), ppoll(0, 0, &pause, 0), select(0, 0, 0, 0, &(struct timeval){0, MICROSECONDS}));
    struct timespec second = now(clock);
    return second.tv_sec > first.tv_sec || second.tv_nsec - first.tv_nsec >= MICROSECONDS * ONE_OF(1000, 1000, 1200);
}

// A deadline.
// luck: time
PROBE {
    clockid_t clock = ONE_OF(CLOCK_MONOTONIC, CLOCK_REALTIME);
    struct timespec start = now(clock);
    for (int i = 0; i < NUMBER(0, 2000); i++) sink++;
    return is_before(now(clock), plus_seconds(start, ONE_OF(0, 1, 60, 3600)));
}

// The digits of a reading.
// luck: time
PROBE {
    struct timeval time;
    gettimeofday(&time, 0);
    return ONE_OF(time.tv_usec % 2, time.tv_usec < NUMBER(0, 1000000), time.tv_usec < 1000000, now(CLOCK_MONOTONIC).tv_nsec % 1000 == 0, time.tv_sec > NUMBER(0, 2000000000));
}

// Clocks of different kinds.
// luck: time
PROBE {
    struct timespec first = now(ONE_OF(CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID, CLOCK_REALTIME));
    return is_before(now(ONE_OF(CLOCK_BOOTTIME, CLOCK_REALTIME, CLOCK_THREAD_CPUTIME_ID, CLOCK_TAI)), first);
}

// The resolution of a clock.
PROBE {
    struct timespec step;
    clock_getres(ONE_OF(CLOCK_MONOTONIC, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC_COARSE, CLOCK_PROCESS_CPUTIME_ID), &step);
    return some_bit(step.tv_nsec);
}

// The processor time that has been used.
// luck: time
PROBE {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return ONE_OF(clock() > NUMBER(0, 1500), usage.ru_utime.tv_usec > 0, usage.ru_stime.tv_sec < 100);
}

// A short timer, and what the program does meanwhile.
// luck: time
PROBE {
    enum { MICROSECONDS = NUMBER(100, 600) };
    ONE_OF(ualarm(MICROSECONDS, 0), setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = MICROSECONDS}, 0));
    ONE_OF(usleep(MICROSECONDS + NUMBER(500, 3000)), usleep(MICROSECONDS - NUMBER(0, 99)), sleep(5), for (;;) sink = 0, );
    alarm(0);
    return 1;
}

// A timer whose signal does no harm.
// luck: time
PROBE {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    ONE_OF(signal(SIGALRM, SIG_IGN), sigprocmask(SIG_BLOCK, &set, 0));
    ualarm(NUMBER(100, 400), 0);
    usleep(ONE_OF(NUMBER(1, 400), 900));
    alarm(0);
    sigpending(&set);
    int is_pending = sigismember(&set, SIGALRM);
    signal(SIGALRM, SIG_IGN);
    signal(SIGALRM, SIG_DFL);
    sigaddset(&set, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &set, 0);
    return is_pending;
}

// A long alarm, and what is left of it.
// luck: time
PROBE {
    enum { SECONDS = ONE_OF(1, 30, 600) };
    alarm(SECONDS);
    ONE_OF(, usleep(NUMBER(1, 500)));
    return alarm(0) ONE_OF(==, <=, >) ONE_OF(SECONDS, SECONDS, 0);
}

// The cycle counter.
// luck: time
PROBE {
    uint64_t first = __builtin_ia32_rdtsc();
    ONE_OF(, usleep(NUMBER(1, 100)));
    return ONE_OF(__builtin_ia32_rdtsc() - first > NUMBER(0, 200), first >> NUMBER(6, 12) & 1);
}

// Seconds, from two calls.
// luck: time
PROBE {
    struct timeval fine;
    time_t before = time(0);
    gettimeofday(&fine, 0);
    return ONE_OF(fine.tv_sec >= before, time(0) >= fine.tv_sec, time(0) - before < ONE_OF(1, 10));
}

// A sleep until a given time.
// luck: time
PROBE {
    clockid_t clock = ONE_OF(CLOCK_MONOTONIC, CLOCK_REALTIME);
    struct timespec end = now(clock);
    end.tv_nsec |= (1 << NUMBER(8, 19)) - 1;
    if (clock_nanosleep(clock, TIMER_ABSTIME, &end, 0)) return 0;
    return is_before(now(ONE_OF(clock, clock == CLOCK_REALTIME ? CLOCK_REALTIME_COARSE : CLOCK_MONOTONIC_COARSE)), end);
}
