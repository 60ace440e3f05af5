// A table of transitions. Three whole connections exhaust a pool.
// input: stdin 24
// verdict: robust
// witness: 000102030204000102030204000102030204000000000000
#include "case.h"

enum { CLOSED, LISTENING, GREETED, OPEN, CLOSING, WAITING };
static const unsigned char next[6][5] = {
    {LISTENING, CLOSED, CLOSED, CLOSED, CLOSED},   {LISTENING, GREETED, LISTENING, CLOSED, LISTENING},
    {GREETED, GREETED, OPEN, CLOSED, LISTENING},   {OPEN, CLOSED, OPEN, CLOSING, OPEN},
    {CLOSING, CLOSING, WAITING, CLOSING, CLOSING}, {WAITING, WAITING, WAITING, WAITING, CLOSED},
};

int main(void) {
    int state = CLOSED, finished = 0;
    for (unsigned char event; read(0, &event, 1) == 1;) {
        if (event > 4) return 1;
        int before = state;
        state = next[state][event];
        if (before == WAITING && state == CLOSED && ++finished == 3) bug();
    }
}
