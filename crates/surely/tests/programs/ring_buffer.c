// Whatever is put and taken, items come out in order.
// input: stdin 24
// verdict: unreachable
// hard: yes
#include "case.h"

int main(void) {
    unsigned char commands[24], items[4], put = 0, taken = 0;
    unsigned head = 0, tail = 0;
    read(0, commands, sizeof commands);
    for (int at = 0; at < 24; at++) {
        if (commands[at] == '+' && (head + 1) % 4 != tail) {
            items[head] = put++;
            head = (head + 1) % 4;
        } else if (commands[at] == '-' && head != tail) {
            if (items[tail] != taken++) bug();
            tail = (tail + 1) % 4;
        }
    }
}
