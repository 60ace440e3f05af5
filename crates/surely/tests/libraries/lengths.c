// Reads a file in one of several ways. With one argument, it writes each sample there and prints a digest of what it
// got. With those digests as a second, it calls bug() if the file holds a sample and the digest differs.
#define _GNU_SOURCE
#include "case.h"
#include <fcntl.h>

enum { SAMPLES = 10, MOST = 100 };
static char out[2][128];
static size_t numbers[4];

static void lines(FILE *file) {
    for (int i = 0; i < 2; i++) numbers[i] = !fgets(out[i], 90 - 60 * i, file);
}

static void trimmed(FILE *file) {
    if (!fgets(out[0], 80, file)) return;
    numbers[0] = strlen(out[0]);
    out[0][strcspn(out[0], "=\n")] = 0;
    numbers[1] = strnlen(out[0], 50);
    strcpy(out[1], out[0]);
}

static void whole_line(FILE *file) {
    char *line = malloc(20);
    size_t room = 20;
    ssize_t length = getline(&line, &room, file);
    if (length > 0) memcpy(out[0], line, length + 1);
    numbers[0] = length;
}

static void record(FILE *file) {
    unsigned char length = 0;
    numbers[0] = fread(&length, 1, 1, file);
    numbers[1] = fread(out[0], 1, length & 127, file);
    numbers[2] = fread(out[1], 1, 3, file);
}

static void raw_record(FILE *file) {
    unsigned char length = 0;
    numbers[0] = read(fileno(file), &length, 1);
    numbers[1] = read(fileno(file), out[0], length & 127);
    numbers[2] = read(fileno(file), out[1], 3);
}

static void blocks(FILE *file) {
    size_t length = read(fileno(file), out[0], MOST), more = out[0][0] & 15;
    char *block = malloc(length + 1), *filled = malloc(length);
    memcpy(block, out[0], length);
    block[length] = 0;
    numbers[0] = strlen(block);
    memset(filled, 'x', length);
    filled = realloc(filled, length + more + 1);
    memset(filled + 1, 'y', more);
    memcpy(out[1], filled, length);
}

static size_t sample(unsigned which, char *bytes) {
    static const unsigned char sizes[SAMPLES] = { 0, 1, 2, 30, 79, 80, 91, 99, MOST, MOST };
    unsigned state = which + 1;
    for (int i = 0; i < sizes[which]; i++) {
        state = state * 1103515245 + 12345;
        unsigned drawn = state >> 16 & 255;
        bytes[i] = drawn < 7 ? "\n\n\n\n==\0"[drawn] : 11 + drawn % 80;
    }
    return sizes[which];
}

static unsigned digest(void) {
    unsigned sum = 0;
    for (int i = 0; i < sizeof out; i++) sum = (sum << 5 | sum >> 27) ^ (unsigned char)out[i / 128][i % 128];
    for (int i = 0; i < 4; i++) sum = (sum << 5 | sum >> 27) ^ numbers[i];
    return sum;
}

int main(int count, char **words) {
    char bytes[MOST], raw[MOST];
    if (count == 2) {
        for (int which = 0; which < SAMPLES; which++) {
            FILE *file = fopen(words[1], "w");
            fwrite(bytes, 1, sample(which, bytes), file);
            fclose(file);
            memset(out, 0, sizeof out), memset(numbers, 0, sizeof numbers);
            WAY(fopen(words[1], "r"));
            printf("%x ", digest());
        }
        return 0;
    }
    WAY(fopen(words[1], "r"));
    size_t length = read(open(words[1], O_RDONLY), raw, MOST);
    for (int which = 0; which < SAMPLES; which++) {
        unsigned expected = strtoul(words[2], &words[2], 16);
        if (sample(which, bytes) != length || memcmp(raw, bytes, length)) continue;
        if (digest() != expected) bug();
        _exit(which == SAMPLES - 1 ? 7 : 0);
    }
    _exit(0);
}
