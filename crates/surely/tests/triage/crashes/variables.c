// The first byte of the input picks a line, and the second is a length. Those in capitals are right for any length.
#include <string.h>
#include <unistd.h>

char table[16], after[64];
volatile int sink;
int size[2] = {1, 2}, depth = 3, *options[] = {size, size + 1, &depth, 0}, left[4] = {1}, right[4] = {2};
char first[16] = "a", second[16] = "b", *parts[] = {first, second};

__attribute__((noinline)) void fill(volatile char *to, int count) { for (int i = 0; i < count; i++) to[i] = 'x'; }
__attribute__((noinline)) int sum(volatile int *from, int count) { int all = 0; while (count--) all += *from++; return all; }
__attribute__((noinline)) int get(volatile int *from) { return *from; }

int main(void) {
    unsigned char input[2];
    char one[16], other[16], *volatile both[] = {one, other, one};
    int numbers[4] = {0}, more[4] = {0};
    struct { char head[4], tail[60]; } record;
    if (read(0, input, 2) != 2) return 0;
    switch (input[0]) {
    case 'a': fill(one, input[1]); break;
    case 'b': fill(table, input[1]); break;
    case 'c': sink = sum(numbers, input[1] / 4); break;
    case 'd': memcpy(both[0], after, input[1]); break;
    case 'e': memcpy(after, table, input[1]); break;
    case 'f': one[input[1]] = 1; break;
    case 'g': table[input[1]] = 1; break;
    case 'A': for (int i = 0; i < 3; i++) fill(both[i], 16); break;
    case 'B': sink = get(numbers + 2) + get(numbers + 3) + get(more) + get(more + 2) + get(more + 3) + get(numbers); break;
    case 'C': fill(record.head, input[1]); break;
    case 'D': for (int **at = options; *at; at++) sink = **at; break;
    case 'E': for (int i = 0; i < 2 * input[1]; i++) sink = both[i / 16][i % 16], sink = parts[i / 16][i % 16]; break;
    case 'F': for (int i = 0; i < input[1] / 2; i++) sink = get(i < 4 ? &left[i] : &right[i - 4]); break;
    case 'G': for (int i = 0; i < input[1] / 2; i++) sink = get(i < 4 ? &right[i] : &left[i - 4]); break;
    case 'H': *(other + input[1] - 16) = 1, *(one + input[1] - 16) = 1, left[input[1] - 16L] = right[input[1] - 16L]; break;
    }
    return 0;
}
