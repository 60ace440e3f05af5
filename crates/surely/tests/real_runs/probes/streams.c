// Whether the input can seek.
// luck: stdin
PROBE { return ONE_OF(lseek(0, NUMBER(0, 3), ONE_OF(SEEK_SET, SEEK_CUR, SEEK_END)) >= 0, fseek(stdin, 0, SEEK_END) == 0, ftell(stdin) >= 0); }

// What the input is.
// luck: stdin
PROBE {
    struct stat status = status_of(0);
    return ONE_OF(S_ISFIFO(status.st_mode), S_ISREG(status.st_mode), S_ISCHR(status.st_mode), status.st_size > NUMBER(0, 8), status.st_blksize == 4096);
}

// The input, read twice.
// luck: stdin
PROBE {
    int first = getchar();
    ONE_OF(rewind(stdin), ungetc(first, stdin), fflush(stdin), fseek(stdin, -1, SEEK_CUR));
    return getchar() == first;
}

// The input, read at an offset or mapped.
// luck: stdin
PROBE {
    char letter;
    return ONE_OF(pread(0, &letter, 1, NUMBER(0, 12)) == 1, mmap(0, 4096, PROT_READ, MAP_PRIVATE, 0, 0) != MAP_FAILED, posix_fadvise(0, 0, 0, POSIX_FADV_SEQUENTIAL) == 0);
}

// The input, opened again by a name.
// luck: stdin
PROBE {
    char first = 0, second = 0;
    sink = read(0, &first, 1);
    sink = read(open(ONE_OF("/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"), O_RDONLY | O_NONBLOCK), &second, 1);
    return first == second;
}

// How much input waits.
// luck: stdin
PROBE {
    int count = -1;
    char bytes[32];
    struct pollfd wanted = {0, POLLIN};
    ONE_OF(, sink = read(0, bytes, NUMBER(1, 32)));
    return ONE_OF(!ioctl(0, FIONREAD, &count) && some_bit(count), poll(&wanted, 1, 1000) == 1 && wanted.revents & POLLIN, some_bit(read(0, bytes, sizeof bytes)));
}

// A poll that asks for no event still hears that a pipe has no writer.
// luck: stdin
PROBE {
    struct pollfd wanted[] = {{0, 0}, {ONE_OF(-1, 0, 99), 0}};
    int ready = poll(wanted, 2, 0);
    return ONE_OF(ready == NUMBER(0, 2), wanted[0].revents & POLLHUP, wanted[0].revents & POLLNVAL);
}

// What the C library gives back of the input that it has read ahead.
// luck: stdin
PROBE {
    char letter;
    int copy = dup(0);
    getchar();
    ONE_OF(fflush(stdin), fclose(stdin), );
    return read(copy, &letter, 1) == 1;
}

// What a stream allows.
// luck: stdin
PROBE {
    int stream = NUMBER(0, 2);
    return some_bit(outcome(ONE_OF(isatty(stream), fcntl(stream, F_GETFL), fcntl(stream, F_GETPIPE_SZ), fsync(stream), ftruncate(stream, 0))));
}

// How much a pipe holds.
PROBE {
    static char bytes[100000];
    int ends[2];
    sink = pipe2(ends, O_NONBLOCK);
    sink = write(ends[1], bytes, ONE_OF(1, NUMBER(1, 70000)));
    return some_bit(outcome(write(ends[1], bytes, ONE_OF(4096, NUMBER(1, 100000)))));
}
