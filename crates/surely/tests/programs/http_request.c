// A request line, split by strtok.
// input: stdin 32
// verdict: robust
// hard: yes
// witness: 504f5354202f61646d696e2f7820485454502f312e300d0a0000000000000000
#include <stdio.h>
#include <string.h>
#include "case.h"

int main(void) {
    char line[64];
    if (!fgets(line, sizeof line, stdin)) return 1;
    char *method = strtok(line, " "), *path = strtok(NULL, " "), *version = strtok(NULL, "\r\n");
    if (!method || !path || !version || strncmp(version, "HTTP/1.", 7)) return 2;
    if (!strcmp(method, "GET")) return 0;
    if (strcmp(method, "POST") || strstr(path, "..")) return 3;
    if (!strncmp(path, "/admin/", 7) && version[7] == '0') bug();
}
