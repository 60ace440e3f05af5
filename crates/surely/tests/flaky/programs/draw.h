#include <sys/random.h>

// Zero in 1 run of 256.
static int draw(void) {
    unsigned char byte = 0;
    return getrandom(&byte, 1, 0) == 1 ? byte : 1;
}
