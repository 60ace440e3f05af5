// The alignment of a mapping.
// luck: image heap
PROBE {
    uintptr_t start = (uintptr_t)map(ONE_OF(4096, NUMBER(1, 600) << 12, NUMBER(1, 8) << 21, (NUMBER(1, 8) << 21) + 4096));
    return start % ONE_OF(4096, 8192, 65536, 2 << 20, 2 << 20, 4 << 20) == 0;
}

// Two mappings.
// luck: image heap
PROBE {
    enum { SIZE = ONE_OF(4096, NUMBER(1, 64) << 12, 2 << 20, 3 << 20) };
    char *first = map(ONE_OF(SIZE, 4096)), *second = map(SIZE);
    return ONE_OF(second < first, second + SIZE == first);
}

// Whether a mapping's place is used again.
// luck: image heap
PROBE {
    enum { SIZE = NUMBER(1, 40) << 12 };
    char *first = map(SIZE);
    munmap(first, SIZE);
    return map(SIZE) == first;
}

// A read just outside a mapping.
// luck: image heap uninit
PROBE {
    enum { SIZE = ONE_OF(4096, NUMBER(1, 64) << 12, 2 << 20) };
    sink = map(SIZE)[ONE_OF(SIZE + NUMBER(0, 4000), -NUMBER(1, 4000))];
    return 1;
}

// The distance from the program to its break.
// luck: image heap
PROBE {
    extern char end;
    return (uintptr_t)((char *)sbrk(0) - &end) < (uintptr_t)ONE_OF(NUMBER(1, 40), NUMBER(40, 1100)) << 20;
}

// The break, around a call that may allocate.
// luck: image heap
PROBE {
    enum { SIZE = NUMBER(1, 5000) };
    char *first = sbrk(SIZE);
    ONE_OF(, HIDE(malloc(NUMBER(1, 300000))), fopen("/dev/null", "r"));
    return ONE_OF(sbrk(0) == first + SIZE, (uintptr_t)first % ONE_OF(16, 4096, 8192) == 0);
}

// One bit of an address.
// luck: image heap
PROBE {
    uintptr_t address = (uintptr_t)ONE_OF(&sink, stdout, map(4096), sbrk(0), getauxval(AT_BASE), &errno);
    return HIDE(address) >> ONE_OF(NUMBER(12, 22), NUMBER(36, 46)) & 1;
}

// The order of the parts of a process.
// luck: image heap stack
PROBE {
    char local;
    uintptr_t low = (uintptr_t)ONE_OF(&sink, sbrk(0), malloc(24), map(4096));
    return HIDE(low) < (uintptr_t)ONE_OF(&local, stdout, sbrk(0), malloc(1 << 20), getauxval(AT_BASE));
}

// Two heap blocks.
// luck: heap image
PROBE {
    enum { SIZE = ONE_OF(NUMBER(1, 200), NUMBER(200, 400000)) };
    uintptr_t first = (uintptr_t)HIDE(malloc(SIZE));
    ONE_OF(, free((void *)first));
    uintptr_t second = (uintptr_t)HIDE(malloc(SIZE));
    return ONE_OF(first < second, first == second, second % 16 == 0, second % 32 == 0, second % 4096 == 16);
}

// A mapping at a chosen address.
// luck: image heap
PROBE {
    char *wanted = (char *)(ONE_OF(NUMBER(16, 64) << 12, (uintptr_t)NUMBER(1, 4000) << 32, (uintptr_t)1 << 47));
    return mmap(wanted, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | ONE_OF(0, MAP_FIXED_NOREPLACE), -1, 0) == wanted;
}
