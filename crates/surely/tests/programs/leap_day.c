// The rule for centuries is missing.
// input: stdin 10
// verdict: robust
// witness: 323130302d30322d3239
#include <stdio.h>
#include "case.h"

int main(void) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int year, month, day;
    if (scanf("%4d-%2d-%2d", &year, &month, &day) != 3 || year < 2000 || month < 1 || month > 12) return 1;
    if (day < 1 || day > lengths[month - 1] + (month == 2 && year % 4 == 0)) return 1;
    if (month == 2 && day == 29 && year % 100 == 0 && year % 400) bug();
}
