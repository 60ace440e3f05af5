// input: stdin 8
// verdict: robust
// witness: 4d434d5843495600
#include "case.h"

static int worth(char letter) {
    switch (letter) {
    case 'I': return 1;
    case 'V': return 5;
    case 'X': return 10;
    case 'L': return 50;
    case 'C': return 100;
    case 'D': return 500;
    case 'M': return 1000;
    default: return 0;
    }
}

int main(void) {
    char text[9] = "";
    int total = 0;
    read(0, text, 8);
    for (char *at = text; *at; at++) {
        int here = worth(*at);
        if (!here) return 1;
        total += here < worth(at[1]) ? -here : here;
    }
    if (total == 1994) bug();
}
