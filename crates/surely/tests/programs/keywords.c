// A lexer, and a parser that wants six tokens in order.
// input: stdin 20
// verdict: robust
// hard: yes
// witness: 7768696c6528782972657475726e3b0000000000
#include <ctype.h>
#include <string.h>
#include "case.h"

enum { END = 256, NAME, NUMBER, IF, ELSE, WHILE, RETURN };
static unsigned char source[21], *at = source;

static int token(void) {
    static const char *const keywords[] = {"if", "else", "while", "return"};
    while (isspace(*at)) at++;
    if (!*at) return END;
    if (isdigit(*at)) {
        while (isdigit(*at)) at++;
        return NUMBER;
    }
    if (!isalpha(*at)) return *at++;
    char word[21];
    int length = 0;
    while (isalnum(*at)) word[length++] = *at++;
    word[length] = 0;
    for (int index = 0; index < 4; index++)
        if (!strcmp(word, keywords[index])) return IF + index;
    return NAME;
}

int main(void) {
    static const int wanted[] = {WHILE, '(', NAME, ')', RETURN, ';'};
    read(0, source, 20);
    for (int index = 0; index < 6; index++)
        if (token() != wanted[index]) return 1;
    bug();
}
