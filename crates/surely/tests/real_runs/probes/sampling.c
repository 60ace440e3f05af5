// A draw that is made again until it is small enough.
// luck: random
PROBE {
    enum { BOUND = NUMBER(9, 15) };
    uint32_t draw;
    do draw = random_word() & 15;
    while (draw >= BOUND);
    return draw < ONE_OF(BOUND, NUMBER(1, 14));
}

// A draw without the bias of a remainder.
// luck: random
PROBE {
    uint32_t bound = HIDE(NUMBER(2, 12)), draw;
    while ((draw = random_word()) < -bound % bound) continue;
    return draw % bound < ONE_OF(bound, NUMBER(1, 6));
}

// The same, by multiplication.
// luck: random
PROBE {
    enum { BOUND = NUMBER(3, 100) };
    unsigned product;
    do product = (random_word() & 255) * BOUND;
    while ((product & 255) < 256 % BOUND);
    return product >> 8 < ONE_OF(BOUND, NUMBER(1, 50));
}

// The C library's own loop.
// luck: random
PROBE {
    enum { BOUND = ONE_OF(NUMBER(2, 12), NUMBER(200, 70000)) };
    return arc4random_uniform(BOUND) < ONE_OF(BOUND, BOUND / 2, 1);
}

// A key that is drawn until it looks random.
// luck: random
PROBE {
    uint32_t key;
    do key = random_word();
    while (ONE_OF(key == 0, key < 1 << 24 || key > -(1u << 24), __builtin_popcount(key & 0xfff) < NUMBER(2, 5)));
    return ONE_OF(key != 0, key & 1, key >> 31);
}

// A second draw that must differ from the first.
// luck: random
PROBE {
    enum { MASK = ONE_OF(1, 3, 7) };
    uint32_t first = random_word() & MASK, second;
    do second = random_word() & MASK;
    while (second == first);
    return ONE_OF(first == second, first < second, second == 0);
}

// A loop that counts its tries, so that a rejected draw leaves a trace.
// luck: random
PROBE {
    int tries = 1;
    while (random_word() % 4 < NUMBER(1, 3)) tries++;
    return tries > NUMBER(0, 4);
}

// A loop that gives up.
// luck: random
PROBE {
    for (int i = 0; i < NUMBER(1, 5); i++)
        if (random_word() & ONE_OF(1, 3)) return 1;
    return 0;
}

// A rejected draw that is kept.
// luck: random
PROBE {
    uint32_t draw, rejected = 0;
    while ((draw = random_word() & 7) >= NUMBER(3, 6)) rejected ONE_OF(=, |=, ^=) draw;
    return ONE_OF(rejected == 0, rejected == 7, rejected > 7);
}

// A loop that can also end in another way.
// luck: random
PROBE {
    for (;;) {
        uint32_t draw = random_word() & 15;
        if (draw < NUMBER(1, 8)) return 1;
        if (draw > NUMBER(8, 15)) return 0;
    }
}

// Draws from a device.
// luck: random
PROBE {
    enum { BOUND = NUMBER(100, 250) };
    unsigned char draw;
    int device = open("/dev/urandom", O_RDONLY);
    do sink = read(device, &draw, 1);
    while (draw >= BOUND);
    return draw < ONE_OF(BOUND, NUMBER(1, 200));
}
