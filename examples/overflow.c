// A stack overflow whose length the sender chooses.
//
//     gcc -O2 -fno-stack-protector overflow.c -o overflow
//     surely reach --goal hijack --size 48 -- ./overflow
//
// Some packet replaces the return address of `greet` in every run: the hijack is robust.
// With -fstack-protector-all, the packet must also guess the canary: the hijack is fragile.
#include <unistd.h>

static struct {
    unsigned char length;
    char name[47];
} packet;

// The attribute keeps the optimiser from seeing the overflow, and `volatile` from dropping the copy.
__attribute__((noipa)) static void copy_name(volatile char *name) {
    for (unsigned i = 0; i < packet.length; i++) name[i] = packet.name[i];
}

__attribute__((noipa)) static void greet(void) {
    char name[8];
    copy_name(name);
}

int main(void) {
    if (read(STDIN_FILENO, &packet, sizeof packet) != sizeof packet) return 1;
    // The bug: the length is checked against the packet, but not against where it is copied to.
    if (packet.length > sizeof packet.name) return 1;
    greet();
    return 0;
}
