// The C library's own getopt, on options that are run together.
// input: arg 8
// verdict: robust
// witness: 2d76766e31320000
#include <stdlib.h>
#include "case.h"

int main(int count, char **words) {
    int verbosity = 0, lines = 10, letter;
    opterr = 0;
    while ((letter = getopt(count, words, "vqn:")) != -1) {
        if (letter == 'v') verbosity++;
        else if (letter == 'q') verbosity = 0;
        else if (letter == 'n') lines = atoi(optarg);
        else return 2;
    }
    if (verbosity == 2 && lines == 12) bug();
}
