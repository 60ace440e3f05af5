// Each byte comes from getchar, and must be a letter or a digit, by turns.
#include "case.h"
#include <ctype.h>
int main(void) {
    for (int i = 0; i < SIZE; i++) {
        int c = getchar();
        if (i % 2 ? !isdigit(c) : !isalpha(c)) return puts("bad input"), 1;
    }
    bug();
}
