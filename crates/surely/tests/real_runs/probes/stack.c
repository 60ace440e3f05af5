// A read that may run off the top of the stack.
// luck: stack env
PROBE {
    static char copy[20000];
    char local[NUMBER(8, 200)] = "x";
    memcpy(HIDE(copy), HIDE(local), HIDE(ONE_OF(NUMBER(200, 1500), NUMBER(1500, 9000), NUMBER(9000, 14000))));
    return 1;
}

// One byte far above a local.
// luck: stack env
PROBE {
    char local[16] = "x";
    sink = HIDE(local)[ONE_OF(NUMBER(300, 9000), NUMBER(300, 9000), NUMBER(9000, 40000))];
    return 1;
}

// A write that may reach the program's name, or the top of the stack.
// luck: stack env
PROBE {
    static char *name;
    char local[32];
    name = arguments[0];
    memset(HIDE(local), 'A', HIDE(ONE_OF(NUMBER(100, 2000), NUMBER(2000, 9000))));
    conclude(HIDE(name)[NUMBER(0, 3)] ONE_OF(==, !=) 'A');
}

// A frame that nearly fills the stack.
// luck: stack env
PROBE {
    char local[(8 << 20) - ONE_OF(NUMBER(0, 9000), NUMBER(0, 9000), NUMBER(9000, 30000))];
    HIDE(local)[0] = 1;
    return 1;
}

// A write far below the stack pointer.
// luck: stack env
PROBE {
    char local[16];
    *(volatile char *)(HIDE(local) - (ONE_OF(NUMBER(4096, 200000), (8 << 20) - NUMBER(0, 12000), (8 << 20) + NUMBER(0, 9000)))) = 1;
    return 1;
}

// The distance from a frame to the text of the arguments.
// luck: stack env
PROBE {
    char local;
    return ONE_OF(arguments[0], arguments[argument_count - 1], (char *)getauxval(AT_EXECFN)) - HIDE(&local) < NUMBER(0, 10000);
}

// The distance from a frame to the vector of arguments.
// luck: stack env
PROBE {
    char local;
    return (char *)ONE_OF(arguments, variables, getauxval(AT_RANDOM)) - HIDE(&local) < NUMBER(200, 900);
}

// The alignment of the text at the top of the stack.
// luck: stack env
PROBE {
    uintptr_t text = (uintptr_t)ONE_OF(arguments[0], arguments[argument_count - 1], getauxval(AT_EXECFN), getauxval(AT_PLATFORM), getauxval(AT_RANDOM));
    return ONE_OF(text % 2 == 0, text % 8 < NUMBER(1, 7), text % 4096 < NUMBER(3600, 4090));
}

// The alignment of a frame.
// luck: stack env
PROBE {
    _Alignas(16) char local[16];
    return (uintptr_t)ONE_OF(HIDE(local), arguments) % ONE_OF(16, 32, 64, 256, 4096, 8192) < ONE_OF(1, 16, NUMBER(1, 4096));
}

// What follows the last argument's text.
// luck: env
PROBE {
    char *last = arguments[argument_count - 1];
    char *next = last + strlen(last) + 1;
    return ONE_OF(*next == '/', next == variables[0], next == (char *)getauxval(AT_EXECFN));
}

// What follows the program's path, at the very top.
// luck: stack
PROBE {
    char *path = (char *)getauxval(AT_EXECFN);
    return path[strlen(path) + NUMBER(1, 12)] == 0;
}

// The window in which the stack lies.
// luck: stack env
PROBE {
    char local;
    return (uintptr_t)HIDE(&local) > 0x7ffffffff000 - ((uintptr_t)NUMBER(1, 20) << 30);
}

// Recursion that nearly fills the stack.
// luck: stack env
PROBE {
    static int depth;
    char local[(1 << 20) - NUMBER(0, 1500)];
    HIDE(local)[0] = 1;
    if (++depth < 8) THIS_PROBE();
    return HIDE(local)[0];
}

// A system call that is given more of the stack than there is.
// luck: stack env
PROBE {
    enum { SIZE = NUMBER(500, 12000) };
    char local[16];
    int ends[2];
    sink = pipe(ends);
    return write(ends[1], HIDE(local), SIZE) == SIZE;
}
