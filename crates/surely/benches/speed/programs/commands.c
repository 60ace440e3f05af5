// Eight commands of three kinds make 6,561 paths. Each leaves the cursor somewhere else, so they do not merge, and
// all must be followed to see that none reaches the goal.
#include "case.h"
static unsigned char marks[1 << 16];
OPAQUE static unsigned mark(unsigned cursor) {
    for (unsigned i = 0; i < 200; i++) marks[cursor + i % 8] |= 1 << i % 7;
    return cursor;
}
int main(void) {
    unsigned char commands[8];
    unsigned cursor = 0;
    fill(commands, sizeof commands);
    for (int i = 0; i < 8; i++) {
        if (commands[i] == 'l') cursor = mark(3 * cursor + 1);
        else if (commands[i] == 'r') cursor = mark(3 * cursor + 2) + mark(0);
        else cursor = 3 * cursor;
    }
    if (marks[cursor] & 0x80) bug();
}
