/* Runs machine code on this processor, for x86-64 and for x86.
 *
 * Each case on standard input becomes the context that a signal handler returns to. The code runs until
 * the next signal, and the context of that one goes to standard output. There is no C library, since
 * the cases own both segment registers. */
#define _GNU_SOURCE
#include <asm/ldt.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>

enum { PAGE = 4096, INT3 = 0xcc, RESTORER = 0x04000000, ARCH_SET_GS = 0x1001, ARCH_SET_FS = 0x1002 };
enum { AUTODISARM = INT32_MIN };
/* Offsets in the area of xsave. */
enum { STATUS = 2, TAGS = 4, X87_STACK = 32, LANES = 160, FEATURES = 512, UPPER_LANES = 576, AVX = 4 };

static struct {
    uint64_t general[16], ip, flags, signal;
    uint8_t area[LANES + 256], upper_lanes[256], data[DATA_SIZE], code[CODE_SIZE];
} state;

#ifdef __x86_64__
static const int general[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                              REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
enum { COUNT = 16, IP = REG_RIP, LEGACY_HEADER = 0 };

static long call(long number, long a, long b, long c, long d) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = -1, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static void map(long address, long protection) {
    call(SYS_mmap, address & -PAGE, PAGE, protection, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS);
}

static void set_segments(void) {
    call(SYS_arch_prctl, ARCH_SET_FS, FS_BASE, 0, 0);
    call(SYS_arch_prctl, ARCH_SET_GS, GS_BASE, 0, 0);
}
#else
static const int general[] = {REG_EAX, REG_ECX, REG_EDX, REG_EBX, REG_ESP, REG_EBP, REG_ESI, REG_EDI};
enum { COUNT = 8, IP = REG_EIP, LEGACY_HEADER = 112 };

static long call(long number, long a, long b, long c, long d) {
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c), "S"(d) : "memory");
    return number;
}

static void map(long address, long protection) {
    long arguments[] = {address & -PAGE, PAGE, protection, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0};
    call(SYS_mmap, (long)arguments, 0, 0, 0);
}

static int selector(unsigned base) {
    struct user_desc segment = {
        .entry_number = -1, .base_addr = base, .limit = 0xfffff, .seg_32bit = 1, .limit_in_pages = 1};
    call(SYS_set_thread_area, (long)&segment, 0, 0, 0);
    return segment.entry_number << 3 | 3;
}

static void set_segments(void) {
    __asm__ volatile("mov %0, %%fs; mov %1, %%gs" : : "r"(selector(FS_BASE)), "r"(selector(GS_BASE)));
}
#endif

static void copy(void *to, const void *from, unsigned long size) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static void fill(void *to, int byte, unsigned long size) {
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
}

static void report(int signal, greg_t *registers, uint8_t *area) {
    for (int i = 0; i < COUNT; i++) state.general[i] = (unsigned long)registers[general[i]];
    state.ip = (unsigned long)registers[IP];
    state.flags = (unsigned long)registers[REG_EFL];
    state.signal = signal;
    copy(state.area, area, LANES + 16 * COUNT);
    fill(state.upper_lanes, 0, 256);
    if (area[FEATURES] & AVX) copy(state.upper_lanes, area + UPPER_LANES, 16 * COUNT);
    copy(state.data, (void *)DATA, DATA_SIZE);
    call(SYS_write, 1, (long)&state, sizeof state, 0);
}

/* A 32-bit process gets its x87 state from a copy in the layout of fnsave. */
static void prepare_header(uint32_t *header) {
    fill(header, 0, 28);
    copy(header, state.area, 2);
    copy(header + 1, state.area + STATUS, 2);
    for (int i = 0; i < 8; i++) {
        if (!(state.area[TAGS] >> i & 1)) header[2] |= 3 << 2 * i;
        copy((uint8_t *)(header + 7) + 10 * i, state.area + X87_STACK + 16 * i, 10);
    }
}

static void prepare(greg_t *registers, uint8_t *area) {
    for (int i = 0; i < COUNT; i++) registers[general[i]] = state.general[i];
    registers[IP] = state.ip;
    registers[REG_EFL] = state.flags;
    copy(area, state.area, LANES + 16 * COUNT);
    if (LEGACY_HEADER) prepare_header((uint32_t *)(area - LEGACY_HEADER));
    copy(area + UPPER_LANES, state.upper_lanes, 16 * COUNT);
    area[FEATURES] |= 3 | AVX;
    copy((void *)DATA, state.data, DATA_SIZE);
    copy((void *)CODE, state.code, CODE_SIZE);
}

static void next_case(int signal, siginfo_t *info, ucontext_t *context) {
    static int running;
    __asm__ volatile("push $0x202; popf" : : : "cc", "memory");
    uint8_t *area = (uint8_t *)context->uc_mcontext.fpregs + LEGACY_HEADER;
    if (running) report(signal, context->uc_mcontext.gregs, area);
    running = 1;
    if (call(SYS_read, 0, (long)&state, sizeof state, 0) != sizeof state) call(SYS_exit, 0, 0, 0, 0);
    prepare(context->uc_mcontext.gregs, area);
}

__attribute__((naked)) static void resume(void) {
#ifdef __x86_64__
    __asm__("mov %0, %%eax; syscall" : : "i"(SYS_rt_sigreturn));
#else
    __asm__("mov %0, %%eax; int $0x80" : : "i"(SYS_rt_sigreturn));
#endif
}

void _start(void) {
    static char stack[1 << 16];
    /* The flag has signals start at the top, even if a case's stack pointer happens to be inside. */
    static stack_t alternate = {.ss_sp = stack, .ss_flags = AUTODISARM, .ss_size = sizeof stack};
    static struct {
        void *handler;
        unsigned long flags;
        void *restorer;
        uint64_t mask;
    } action = {next_case, SA_SIGINFO | SA_ONSTACK | RESTORER, resume};
    call(SYS_alarm, 120, 0, 0, 0);
    call(SYS_sigaltstack, (long)&alternate, 0, 0, 0);
    for (int signal = SIGILL; signal <= SIGSEGV; signal++) call(SYS_rt_sigaction, signal, (long)&action, 0, 8);
    map(DATA, PROT_READ | PROT_WRITE);
    map(CODE, PROT_READ | PROT_WRITE | PROT_EXEC);
    fill((void *)(CODE & -PAGE), INT3, PAGE);
    set_segments();
    __asm__ volatile("int3");
}
