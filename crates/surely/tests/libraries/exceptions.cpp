// input: stdin 3
// verdict: robust
// Exceptions pass destructors on their way to a handler. Whether a 7 counts is luck, so the sum needs two 8s.
#include "case.h"
#include <memory>
#include <stdexcept>
struct Counter { int &count; ~Counter() { count++; } };
OPAQUE int digit(char c, int &released) {
    auto counter = std::unique_ptr<Counter>(new Counter{ released });
    if (c < '0' || c > '9') throw std::invalid_argument("not a digit");
    return c - '0';
}
int main() {
    char text[3];
    int sum = 0, errors = 0, released = 0;
    fill(text, sizeof text);
    for (char c : text) {
        try {
            sum += digit(getpid() & 1 && c == '7' ? '?' : c, released);
        } catch (const std::exception &error) {
            errors += error.what()[0] == 'n';
        }
    }
    if (sum == 16 && errors == 1 && released == 3) bug();
}
