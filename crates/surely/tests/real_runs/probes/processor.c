// A feature, as the compiler's library sees it.
PROBE { return !!__builtin_cpu_supports(ONE_OF("sse3", "ssse3", "sse4.2", "popcnt", "avx", "avx2", "fma", "bmi2", "aes", "avx512f")); }

// A feature's bit.
PROBE {
    unsigned a, b, c, d;
    __cpuid_count(ONE_OF(1, 7, 0x80000001), 0, a, b, c, d);
    return c >> NUMBER(0, 31) & 1;
}

// The maker, the model and the highest leaf.
PROBE {
    unsigned a, b, c, d;
    ONE_OF({ __cpuid(0, a, b, c, d); a = ONE_OF(a, b); }, { __cpuid(ONE_OF(1, 0x80000000, 0x80000002, 0x80000008), a, b, c, d); });
    return some_bit(a);
}

// The number of processors.
PROBE {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    long count = ONE_OF(sysconf(_SC_NPROCESSORS_ONLN), sysconf(_SC_NPROCESSORS_CONF), get_nprocs(), CPU_COUNT(&set));
    return ONE_OF(count > 1, some_bit(count));
}

// What the C library and the kernel tell of the processor.
PROBE {
    return some_bit(ONE_OF(sysconf(ONE_OF(_SC_LEVEL1_DCACHE_LINESIZE, _SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE)), getauxval(ONE_OF(AT_HWCAP, AT_HWCAP2, AT_MINSIGSTKSZ))));
}

// The maths library picks its code by the processor.
PROBE {
    volatile double x = NUMBER(1, 3000) / 1000.0;
    uint64_t sum = 0;
    for (int i = 0; i < 300; i++, x += 0.001) {
        union { double value; uint64_t bits; } y = {ONE_OF(sin(x), cos(x), exp(x), log(x), pow(x, 1.7), atan(x), tan(x), sinf(x), fma(x, x, -1))};
        sum = sum * 3 + y.bits;
    }
    return some_bit(sum);
}

// A loop that the compiler may vectorise.
PROBE {
    ONE_OF(signed char, unsigned short, int, long, float, double) values[NUMBER(16, 90)], sum = 0;
    int count = HIDE(sizeof values / sizeof *values);
    for (int i = 0; i < count; i++) values[i] = i * NUMBER(1, 99) % 101;
    __auto_type each = HIDE(values);
    for (int i = 0; i < count; i++) sum += ONE_OF(each[i], each[i] * each[i], each[i] > 50 ? each[i] : 3, each[i] / 3);
    return some_bit((long)sum);
}

// An instruction that is used only where the processor has it.
PROBE {
    uintptr_t x = HIDE((uintptr_t)SALT), y = NUMBER(1, 1000000);
    ONE_OF(
        if (__builtin_cpu_supports("bmi2")) __asm__("ONE_OF(pdep, pext, shlx, bzhi) %1, %0, %0" : "+r"(x) : "r"(y) : "cc"),
        if (__builtin_cpu_supports("sse4.2")) __asm__("ONE_OF(crc32, popcnt) %1, %0" : "+r"(x) : "r"(y) : "cc"),
        if (__builtin_cpu_supports("bmi")) __asm__("ONE_OF(tzcnt, lzcnt, blsi, blsr) %1, %0" : "+r"(x) : "r"(y) : "cc"));
    return some_bit(x);
}
