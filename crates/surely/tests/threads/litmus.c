// Litmus tests. The argument names one, which calls `bug` on an outcome that no interleaving gives.
#include "case.h"
#include <pthread.h>

#if defined __x86_64__ || defined __i386__
#define FULL "mfence"
#define STORES "sfence"
#define LOADS "lfence"
#elif defined __aarch64__
#define FULL "dmb ish"
#define STORES "dmb ishst"
#define LOADS "dmb ishld"
#elif defined __arm__
#define FULL "dmb ish"
#define STORES "dmb ishst"
#define LOADS "dmb ish"
#else
#define FULL "fence rw, rw"
#define STORES "fence w, w"
#define LOADS "fence r, r"
#endif

#define FENCE(kind) __asm__ volatile(kind ::: "memory")
#define STORE(at, order) __atomic_store_n(&at, 1, __ATOMIC_##order)
#define LOAD(at, order) __atomic_load_n(&at, __ATOMIC_##order)
#define SWAP(at, order) __atomic_exchange_n(&at, 1, __ATOMIC_##order)
#if defined __x86_64__ || defined __i386__
#define STREAM(at) __asm__ volatile("movnti %1, %0" : "=m"(at) : "r"(1))
#else
#define STREAM(at) at = 1
#endif
#define LOW_BYTE(at) (*(volatile char *)&at)

// Volatile, so that the compiler keeps the order and only the processor can change it.
static volatile int x, y, a, b, own[2];
static volatile size_t size = sizeof x;
static pthread_mutex_t locks[2];

#define TEST(name, first, second, outcome)                 \
    if (!strcmp(wanted, #name)) {                          \
        void *other(void *unused) { second; return NULL; } \
        pthread_t thread;                                  \
        pthread_create(&thread, NULL, other, NULL);        \
        first;                                             \
        pthread_join(thread, NULL);                        \
        if (outcome) bug();                                \
        return 0;                                          \
    }
#define STORE_BUFFERING(name, first, second) TEST(sb_##name, first, second, !a && !b)
#define MESSAGE_PASSING(name, first, second) TEST(mp_##name, first, second, a && !b)
#define LOAD_BUFFERING(name, first, second) TEST(lb_##name, first, second, a && b)

int main(int count, char **arguments) {
    const char *wanted = arguments[1];
    STORE_BUFFERING(plain, x = 1; a = y, y = 1; b = x)
    STORE_BUFFERING(one_fence, x = 1; FENCE(FULL); a = y, y = 1; b = x)
    STORE_BUFFERING(store_fences, x = 1; FENCE(STORES); a = y, y = 1; FENCE(STORES); b = x)
    STORE_BUFFERING(forwarded, x = 1; own[0] = x; a = y, y = 1; own[1] = y; b = x)
    STORE_BUFFERING(mixed_sizes, x = 1; a = LOW_BYTE(y), y = 1; b = LOW_BYTE(x))
    STORE_BUFFERING(far_apart, x = 1; for (int i = 0; i < 40; i++) own[0]++; a = y, y = 1; FENCE(FULL); b = x)
    STORE_BUFFERING(release, STORE(x, RELEASE); a = y, STORE(y, RELEASE); b = x)
    STORE_BUFFERING(relaxed_swaps, SWAP(x, RELAXED); a = y, SWAP(y, RELAXED); b = x)
    STORE_BUFFERING(library, memset((int *)&x, 1, size); a = y, y = 1; b = strlen((char *)&x))
    STORE_BUFFERING(two_locks, x = 1; pthread_mutex_lock(locks); a = y, y = 1; pthread_mutex_lock(locks + 1); b = x)
    STORE_BUFFERING(fences, x = 1; FENCE(FULL); a = y, y = 1; FENCE(FULL); b = x)
    STORE_BUFFERING(seq_cst, STORE(x, SEQ_CST); a = LOAD(y, SEQ_CST), STORE(y, SEQ_CST); b = LOAD(x, SEQ_CST))
    MESSAGE_PASSING(plain, x = 1; y = 1, a = y; b = x)
    MESSAGE_PASSING(release, x = 1; STORE(y, RELEASE), a = y; b = x)
    MESSAGE_PASSING(acquire, x = 1; y = 1, a = LOAD(y, ACQUIRE); b = x)
    MESSAGE_PASSING(branch, x = 1; STORE(y, RELEASE), if (y) { b = x; a = 1; })
    MESSAGE_PASSING(spin, x = 1; y = 1, while (!LOAD(y, ACQUIRE)) {} b = x; a = 1)
    MESSAGE_PASSING(store_fences, x = 1; FENCE(STORES); y = 1, a = y; FENCE(STORES); b = x)
    MESSAGE_PASSING(non_temporal, STREAM(x); y = 1, a = y; FENCE(FULL); b = x)
    MESSAGE_PASSING(full_fences, x = 1; FENCE(FULL); y = 1, a = y; FENCE(FULL); b = x)
    MESSAGE_PASSING(release_acquire, x = 1; STORE(y, RELEASE), a = LOAD(y, ACQUIRE); b = x)
    MESSAGE_PASSING(partial_fences, x = 1; FENCE(STORES); y = 1, a = y; FENCE(LOADS); b = x)
    LOAD_BUFFERING(plain, int r = x; y = 1; a = r, int r = y; x = 1; b = r)
    LOAD_BUFFERING(fences, a = x; FENCE(FULL); y = 1, b = y; FENCE(FULL); x = 1)
    LOAD_BUFFERING(acquire, a = LOAD(x, ACQUIRE); y = 1, b = LOAD(y, ACQUIRE); x = 1)
    TEST(two_stores_each, x = 1; y = 2, y = 1; x = 2, x == 1 && y == 1)
    TEST(store_against_load, x = 1; FENCE(FULL); y = 1, y = 2; a = x, y == 2 && !a)
    TEST(coherence, x = 1, a = x; b = x, a && !b)
    abort();
}
