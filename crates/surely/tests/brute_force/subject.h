// Makes a generated program the one that is analysed: its luck is real.
#include <sys/random.h>

#define STEP() ((void)0)
#define ONCE(draw) ({ static u32 value, is_drawn; if (!is_drawn) value = (draw), is_drawn = 1; value; })

// The pointers are volatile too, or clang would turn the block into zeroed data.
static volatile u8 *volatile unwritten_stack, *volatile unwritten_heap;
static u32 program(void);

static u32 random_byte(void) {
    u8 byte;
    getrandom(&byte, 1, 0);
    return byte;
}

static inline u32 setting(void) {
    const char *text = getenv("SETTING");
    return text ? strtol(text, 0, 10) : 0;
}

SEALED void bug(void) {}

// Means nothing, unless a question assumes that its argument is true.
SEALED void premise(u32 holds) {}

static void leave(u32 status) { _exit(status); }

int main(void) {
    volatile u8 unwritten[64];
    unwritten_stack = unwritten;
    unwritten_heap = malloc(64);
    heap = malloc(sizeof *heap);
    read(0, input, sizeof input);
    return program();
}
