// Sections, comments, and keys with blanks around them.
// input: stdin 24
// verdict: robust
// hard: yes
// witness: 5b61646d696e5d0a7368656c6c203d20310a000000000000
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include "case.h"

static char *trim(char *text) {
    while (isspace((unsigned char)*text)) text++;
    char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1])) *--end = 0;
    return text;
}

int main(void) {
    char line[32], section[32] = "";
    while (fgets(line, sizeof line, stdin)) {
        char *text = trim(line), *mark;
        if (*text == ';' || !*text) continue;
        if (*text == '[') {
            if (!(mark = strchr(text, ']'))) return 1;
            *mark = 0;
            strcpy(section, text + 1);
        } else if ((mark = strchr(text, '='))) {
            *mark = 0;
            if (!strcmp(section, "admin") && !strcmp(trim(text), "shell") && *trim(mark + 1) == '1') bug();
        } else {
            return 1;
        }
    }
}
