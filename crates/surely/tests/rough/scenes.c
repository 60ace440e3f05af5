// Each scene comes between reading the input and the goal.
#include "case.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#define SCENE(name) if (!strcmp(argv[1], name))
enum { LARGE = 60 << 20, PAGE = 4096 };

static union { uint64_t words[2]; unsigned char bytes[16]; double real; } in;
static volatile uint64_t sink;

OPAQUE uint64_t descend(uint64_t depth) {
    if (in.bytes[depth % 16] == depth % 251) sink++;
    return descend(depth + 1) + sink;
}

// Moves bytes that differ from page to page by a distance, and tells whether they all arrive.
static int moves_intact(long distance) {
    static unsigned char bytes[5 * PAGE];
    unsigned char *from = bytes + PAGE - 3;
    for (int at = 0; at < 3 * PAGE; at++) from[at] = at % 251;
    memmove(from + distance, from, 3 * PAGE);
    for (int at = 0; at < 3 * PAGE; at++)
        if (from[distance + at] != at % 251) return 0;
    return 1;
}

int main(int argc, char **argv) {
    read(0, &in, sizeof in);
    touch(&in);

    SCENE("loop") for (sink = 1; sink; sink++) {}
    SCENE("recursion") descend(0);
    SCENE("output") for (;;) puts("more");
    SCENE("factoring") {
        unsigned __int128 product = (unsigned __int128)0xd5a3f1c29b7e4d1d * 0xc96b2e8f5a1d3c47;
        if ((unsigned __int128)in.words[0] * in.words[1] != product) return 0;
    }
    SCENE("floats") for (double real = in.real;; touch(&real)) real = real * real / (real + 1.5);
    SCENE("fill-with-input") for (;;) touch(memset(malloc(LARGE), in.bytes[0], LARGE));

    SCENE("small-blocks") for (;;) *(volatile char *)malloc(16) = 1;
    SCENE("fill") for (;;) touch(memset(malloc(LARGE), 1, LARGE));
    SCENE("copy-unwritten") for (;;) touch(memcpy(malloc(LARGE), malloc(LARGE), LARGE));
    SCENE("grow") touch(realloc(calloc(400L << 20, 1), 500L << 20));
    SCENE("pages") for (volatile char *page = mmap(0, 900L << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);; page += PAGE) *page = 1;

    SCENE("overlap") if (!moves_intact(5) || !moves_intact(-5)) return 0;

    SCENE("delete") unlink(argv[2]);
    SCENE("overwrite") write(open(argv[2], O_WRONLY | O_TRUNC), "new", 3);
    SCENE("fork") if (!fork()) unlink(argv[2]);
    SCENE("execute") execl("/bin/rm", "rm", argv[2], NULL);
    SCENE("listen") {
        struct sockaddr_un address = { AF_UNIX };
        strcat(strcpy(address.sun_path, argv[2]), ".socket");
        bind(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof address);
    }
    bug();
}
