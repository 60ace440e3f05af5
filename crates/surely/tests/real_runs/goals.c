// goal: bug
NOINLINE void bug(void) {
    say_reached();
    _exit(42);
}
void conclude(int yes) {
    if (yes) HIDE(&bug)();
    _exit(0);
}

// goal: exit:0
void conclude(int yes) { ONE_OF(exit, _exit)(!yes); }

// goal: print:reached
void conclude(int yes) {
    if (yes) ONE_OF(say_reached(), puts("reached"));
    exit(0);
}

// goal: crash
void conclude(int yes) {
    if (yes) ONE_OF(abort(), *HIDE((volatile int *)0) = 1);
    _exit(0);
}
