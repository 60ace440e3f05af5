// A function that may be inlined.
// goal: target
ONE_OF(, static, static inline) void target(void) { say_reached(); }
NOINLINE void conclude(int yes) {
    if (ONE_OF(yes, __builtin_expect(yes, 0))) target();
    _exit(0);
}

// Two inlined copies that may be merged.
// goal: target
ONE_OF(, static) void target(void) {
    puts("reached");
    ONE_OF(, sink = 2);
}
NOINLINE void conclude(int yes) {
    if (yes && argument_count ONE_OF(<, >) 9) {
        puts("one way");
        target();
    } else if (HIDE(yes)) {
        puts("another way");
        target();
    }
    exit(0);
}

// A function that may become a conditional move, or be computed ahead of its test.
// goal: target
ONE_OF(, static) int target(int x) { return ONE_OF(42, x * NUMBER(2, 99) + 1, x << NUMBER(1, 9) | 1); }
NOINLINE void conclude(int yes) {
    int result = 0, x = argument_count;
    if (yes) result = target(x);
    if (HIDE(result)) say_reached();
    _exit(0);
}

// An empty function, whose mark may slide to where the branches join.
// goal: target
static ONE_OF(, inline) void target(int code) { (void)code; }
static volatile int was_called;
NOINLINE void conclude(int yes) {
    if (yes) {
        was_called = 1;
        target(yes);
    }
    ONE_OF(getpid(), sink++);
    if (was_called) say_reached();
    _exit(0);
}

// Twins that may be folded into one.
// goal: target
ONE_OF(
    static NOINLINE void twin(int x) { printf("%d\n", x); } static NOINLINE void target(int x) { printf("%d\n", x); },
    static NOINLINE void target(int x) { printf("%d\n", x); } static NOINLINE void twin(int x) { printf("%d\n", x); },
    void twin(int x) { printf("%d\n", x); } void target(int x) { printf("%d\n", x); })
NOINLINE void conclude(int yes) {
    if (yes) {
        target(argument_count * 3);
        say_reached();
        _exit(1);
    }
    twin(argument_count);
    _exit(0);
}

// A function whose work may be moved out of the loop that calls it.
// goal: target
ONE_OF(, static) int target(int x) { return x * x ONE_OF(+, ^, /) NUMBER(3, 99); }
NOINLINE void conclude(int yes) {
    int x = argument_count, calls = 0;
    for (int i = 0; i < HIDE(4); i++)
        if (HIDE(yes)) sink = target(x), calls++;
    if (calls) say_reached();
    _exit(0);
}

// A function whose first test may be inlined apart from the rest.
// goal: target
ONE_OF(, static) void target(int x) {
    if (__builtin_expect(x < 9, 1)) return;
    for (int i = 0; i < x; i++) printf("%d %d\n", i, x), fflush(stdout), puts("more"), sink++;
}
NOINLINE void conclude(int yes) {
    if (argument_count > 20) target(sink), target(sink + 1);
    if (yes) {
        target(argument_count);
        say_reached();
    }
    _exit(0);
}

// A line whose code may be shared with that of another.
// goal: program.c:LINE
NOINLINE void conclude(int yes) {
    static volatile int way;
    if (yes) {
        way = 1;
        ONE_OF(puts("same"), sink = 5); // LINE
    } else {
        way = 2;
        ONE_OF(puts("same"), sink = 5);
    }
    if (way == 1) say_reached();
    _exit(0);
}

// A line that may become a conditional move.
// goal: program.c:LINE
NOINLINE void conclude(int yes) {
    int result = 0;
    if (yes)
        result = ONE_OF(42, argument_count + NUMBER(1, 9)); // LINE
    if (HIDE(result)) say_reached();
    _exit(0);
}
