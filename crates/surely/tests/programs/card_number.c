// Luhn's check digit, on a number that starts with 41.
// input: stdin 16
// verdict: robust
// witness: 34313131313131313131313131313131
#include <ctype.h>
#include "case.h"

int main(void) {
    unsigned char digits[16];
    int sum = 0;
    read(0, digits, 16);
    for (int at = 0; at < 16; at++) {
        if (!isdigit(digits[at]) || digits[at] == '0') return 1;
        int digit = digits[at] - '0';
        if (at % 2 == 0 && (digit *= 2) > 9) digit -= 9;
        sum += digit;
    }
    if (sum % 10 == 0 && digits[0] == '4' && digits[1] == '1') bug();
}
