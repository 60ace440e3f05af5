// An odd number of brackets is never balanced.
// input: stdin 11
// verdict: unreachable
// hard: yes
#include "case.h"

int main(void) {
    char text[11], open[11];
    int depth = 0;
    read(0, text, sizeof text);
    for (int at = 0; at < 11; at++) {
        if (text[at] == '(' || text[at] == '[' || text[at] == '{') open[depth++] = text[at];
        else if (!depth || text[at] != (open[depth - 1] == '(' ? ')' : open[depth - 1] + 2)) return 1;
        else depth--;
    }
    if (!depth) bug();
}
