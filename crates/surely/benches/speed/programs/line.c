// One line through fgets, which must fill the input and hold letters and digits by turns.
#include "case.h"
#include <ctype.h>
static char line[SIZE + 2];
int main(void) {
    if (!fgets(line, sizeof line, stdin)) return 1;
    size_t length = strlen(line);
    if (length != SIZE || line[length - 1] != '\n') return puts("bad length"), 1;
    for (size_t i = 0; i < length - 1; i++)
        if (i % 2 ? !isdigit(line[i]) : !isalpha(line[i])) return puts("bad input"), 1;
    bug();
}
