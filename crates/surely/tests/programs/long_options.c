// getopt_long, which also takes an abbreviation.
// input: arg 16
// verdict: robust
// hard: yes
// witness: 2d2d6c6576656c3d3900000000000000
#include <getopt.h>
#include <stdlib.h>
#include "case.h"

int main(int count, char **words) {
    static const struct option known[] = {
        {"help", no_argument, 0, 'h'}, {"level", required_argument, 0, 'l'}, {"list", no_argument, 0, 't'}, {0}};
    opterr = 0;
    for (int letter; (letter = getopt_long(count, words, "h", known, 0)) != -1;)
        if (letter == 'l' && strtol(optarg, 0, 10) == 9) bug();
}
