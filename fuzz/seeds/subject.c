// The program that the seeds are about. It has the names that the manual's examples use, and no C library, so
// that it starts at once.
struct header { short kind; unsigned char sizes[6]; };
int state[4], keys[8], routing_table[4], key, noise;

#define EMPTY(name) __attribute__((noipa)) int name(void) { return noise; }
EMPTY(copy) EMPTY(panic) EMPTY(reject) EMPTY(memcpy) EMPTY(scan) EMPTY(allocate) EMPTY(read_timer)
EMPTY(parse_digit) EMPTY(parse) EMPTY(drop) EMPTY(offset) EMPTY(win) EMPTY(lose) EMPTY(_ZN2ns5checkEi)
EMPTY(_ZN4core3fmt5write17h0123456789abcdefE)

static inline __attribute__((always_inline)) int is_long(long length) { return length > key; }

__attribute__((noipa)) int parse_packet(const unsigned char *packet, long length) {
    volatile struct header header = { packet[0] };
    if (is_long(length) && header.kind == read_timer()) return copy();
    return parse() ? reject() : memcpy();
}

int check(void) { return key - offset() == noise ? win() : lose(); }
int main(void) { return parse_packet((void *)keys, state[0]); }
__attribute__((noipa)) void __libc_start_main(int (*start)(void)) { start(); }
void _start(void) { __libc_start_main(main); __builtin_trap(); }
