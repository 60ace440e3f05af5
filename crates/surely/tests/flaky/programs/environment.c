// Exits with 0 if the part of the environment that its argument names is as on a plain machine.
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

extern char **environ;

int main(int count, char **words) {
    time_t noon = 12 * 3600;
    if (!strcmp(words[1], "zone")) return localtime(&noon)->tm_gmtoff == 9 * 3600;
    if (!strcmp(words[1], "locale")) return !setlocale(LC_ALL, "");
    if (!strcmp(words[1], "all")) return *environ != NULL;
    return getenv(words[1]) != NULL;
}
