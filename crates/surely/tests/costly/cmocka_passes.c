// goal: exit:0
// input: none
// verdict: robust
// only: x86-64 O0
// options: --pin env=unset
// cflags: -lcmocka
// packages: libcmocka-dev
// cmocka works out how long each test took, in floating point.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
static void adds(void **state) { assert_int_equal(atoi("7") + 1, 8); }
static void compares(void **state) { assert_string_equal("a", "a"); }
int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(adds), cmocka_unit_test(compares)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
