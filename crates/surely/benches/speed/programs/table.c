// Each byte is compared with a table, and the first that differs ends the run.
#include "case.h"
static unsigned char input[SIZE], table[SIZE];
int main(void) {
    for (int i = 0; i < SIZE; i++) table[i] = i * 131 + (i >> 8);
    touch(table);
    fill(input, SIZE);
    for (int i = 0; i < SIZE; i++)
        if (input[i] != table[i]) return 1;
    bug();
}
