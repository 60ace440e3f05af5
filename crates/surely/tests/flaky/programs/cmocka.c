#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "draw.h"

static void adds(void **state) { assert_int_equal(1 + 1, 2); }
static void draws(void **state) { assert_true(draw() != 0); }

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(adds), cmocka_unit_test(draws)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
