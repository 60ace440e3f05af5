// A limit.
PROBE {
    struct rlimit limit;
    getrlimit(ONE_OF(RLIMIT_NOFILE, RLIMIT_NOFILE, RLIMIT_STACK, RLIMIT_NPROC, RLIMIT_MEMLOCK, RLIMIT_AS, RLIMIT_CORE, RLIMIT_SIGPENDING), &limit);
    return some_bit(limit.ONE_OF(rlim_cur, rlim_max));
}

// A limit, as the C library gives it.
PROBE { return some_bit(sysconf(ONE_OF(_SC_OPEN_MAX, _SC_ARG_MAX, _SC_CHILD_MAX, _SC_CLK_TCK, _SC_PAGESIZE, _SC_PHYS_PAGES, _SC_NGROUPS_MAX))); }

// A high descriptor.
PROBE { return ONE_OF(dup2(2, NUMBER(900, 3000)), fcntl(2, F_DUPFD, NUMBER(900, 3000)), dup2(2, 1 << NUMBER(10, 21))) >= 0; }

// The machine's names.
PROBE {
    struct utsname names;
    uname(&names);
    ONE_OF(, gethostname(names.nodename, sizeof names.nodename));
    return some_bit(hash(names.ONE_OF(nodename, nodename, release, version, machine, domainname)));
}

// The machine's memory.
PROBE {
    struct sysinfo system;
    sysinfo(&system);
    return some_bit(system.ONE_OF(totalram, totalswap, mem_unit));
}

// What else the machine is doing.
// luck: any
PROBE {
    struct sysinfo system;
    sysinfo(&system);
    return ONE_OF(system.freeram < system.totalram, system.procs > 1, system.uptime > 1, sched_getcpu() == 0);
}

// Who runs the program.
PROBE { return some_bit(ONE_OF(getuid(), getegid(), getgroups(0, 0), getauxval(AT_SECURE), getpriority(PRIO_PROCESS, 0), umask(0))); }

// Process ids.
// luck: pid
PROBE {
    pid_t id = getpid();
    return ONE_OF(id % NUMBER(2, 5) == 0, id >> NUMBER(20, 23), id == gettid(), id == getppid(), id == getpgrp(), id > getppid());
}

// Whether the kernel has a call. Each is harmless with these arguments.
PROBE {
    long call = ONE_OF(SYS_membarrier, SYS_getcpu, SYS_memfd_create, SYS_eventfd2, SYS_epoll_create1, SYS_statx, SYS_statfs, SYS_sched_getscheduler, SYS_mincore, SYS_rseq, SYS_times, SYS_timerfd_create, 1000);
    return outcome(syscall(call, 0L, 0L, 0L, 0L, 0L)) == -ENOSYS;
}

// What the kernel hands a new process.
PROBE { return getauxval(ONE_OF(AT_SYSINFO_EHDR, AT_BASE, AT_CLKTCK, AT_FLAGS, AT_MINSIGSTKSZ)) != 0; }

// A limit that the program lowers, and then meets.
PROBE {
    enum { LIMIT = NUMBER(4, 12) };
    struct rlimit old, lower;
    getrlimit(RLIMIT_NOFILE, &old);
    lower = (struct rlimit){LIMIT, old.rlim_max};
    setrlimit(RLIMIT_NOFILE, &lower);
    int is_allowed = dup2(2, LIMIT - NUMBER(0, 1)) >= 0;
    setrlimit(RLIMIT_NOFILE, &old);
    return is_allowed;
}
