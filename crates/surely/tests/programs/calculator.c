// Reverse Polish notation. One-digit numbers must come to 737.
// input: stdin 9
// verdict: robust
// witness: 39392a392a382b3d00
#include "case.h"

int main(void) {
    char program[9];
    int stack[9], depth = 0;
    read(0, program, sizeof program);
    for (int at = 0; at < 9; at++) {
        char token = program[at];
        if (token >= '0' && token <= '9') {
            stack[depth++] = token - '0';
        } else if (token == '=') {
            if (depth == 1 && stack[0] == 737) bug();
            return 0;
        } else {
            if (depth < 2) return 1;
            int right = stack[--depth], *left = &stack[depth - 1];
            switch (token) {
            case '+': *left += right; break;
            case '-': *left -= right; break;
            case '*': *left *= right; break;
            default: return 1;
            }
        }
    }
}
