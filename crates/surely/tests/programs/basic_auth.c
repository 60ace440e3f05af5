// Decodes base 64, and greets the user by name.
// goal: print:hello root
// input: stdin 16
// verdict: robust
// hard: yes
// witness: 636d397664447030623239793d3d3d3d
#include <stdio.h>
#include <string.h>

int main(void) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char plain[16] = "";
    unsigned bits = 0, count = 0, length = 0;
    for (int byte; (byte = getchar()) != EOF && byte != '=';) {
        const char *found = byte ? strchr(alphabet, byte) : 0;
        if (!found) return 1;
        bits = bits << 6 | (found - alphabet);
        if ((count += 6) >= 8) plain[length++] = bits >> (count -= 8);
    }
    char *password = strchr(plain, ':');
    if (!password) return 1;
    *password++ = 0;
    if (!strcmp(password, "toor")) printf("hello %s\n", plain);
}
