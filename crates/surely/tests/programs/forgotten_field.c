// No key sets the flag, and nothing clears it.
// input: stdin 16
// verdict: fragile
// hard: yes
// luck: uninit
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "case.h"

struct user { char name[12]; int age; volatile int is_admin; };

int main(void) {
    char line[20];
    struct user *user = malloc(sizeof *user);
    user->age = 0;
    while (fgets(line, sizeof line, stdin)) {
        if (!strncmp(line, "name=", 5)) strncpy(user->name, line + 5, sizeof user->name);
        else if (!strncmp(line, "age=", 4)) user->age = atoi(line + 4);
        else break;
    }
    if (user->age >= 18 && user->is_admin) bug();
}
