// The order of a new folder.
// luck: files
PROBE {
    const char *names[] = {"made/ONE_OF(a, m, z)", "made/b", "made/ONE_OF(c, long-name)"};
    mkdir("made", 0777);
    for (int i = 0; i < NUMBER(1, 3); i++) close(make_file(names[i]));
    DIR *folder = opendir("made");
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.') return entry->d_name[0] == names[NUMBER(0, 1)][5];
    return 0;
}

// Where the dots come in a folder, and what else it lists.
// luck: files
PROBE {
    mkdir("listed", 0777);
    close(make_file("listed/ONE_OF(a, q, data)"));
    DIR *folder = opendir("listed");
    int count = 0, first = 0;
    for (struct dirent *entry; (entry = readdir(folder)); count++)
        if (!count) first = entry->d_name[0];
    return ONE_OF(first == '.', count == 3);
}

// A sorted listing has one order.
PROBE {
    struct dirent **entries;
    mkdir("sorted", 0777);
    close(make_file("sorted/ONE_OF(a, z)"));
    close(make_file("sorted/m"));
    return scandir("sorted", &entries, 0, alphasort) == 4 && entries[NUMBER(2, 3)]->d_name[0] == 'm';
}

// Inode numbers.
// luck: files
PROBE {
    ino_t a = status_of(make_file("first")).st_ino, b = status_of(make_file("second")).st_ino;
    return ONE_OF(a < b, a == b, a + 1 == b, a % ONE_OF(2, 4) == 0, a > NUMBER(1, 100000));
}

// Whether an inode number is used again.
// luck: files
PROBE {
    int file = make_file("old");
    ino_t old = status_of(file).st_ino;
    ONE_OF(close(file), );
    ONE_OF(unlink("old"), unlink("old"), link("old", "new"), rename("old", "new"));
    return status_of(make_file("new")).st_ino == old;
}

// The times of a file, against a clock.
// luck: time
PROBE {
    struct timespec before = now(ONE_OF(CLOCK_REALTIME, CLOCK_REALTIME_COARSE));
    int file = make_file("stamped");
    ONE_OF(, sink = write(file, "x", 1));
    struct timespec stamp = status_of(file).ONE_OF(st_mtim, st_ctim, st_atim);
    return ONE_OF(is_before(stamp, before), is_before(now(ONE_OF(CLOCK_REALTIME, CLOCK_REALTIME_COARSE)), stamp), stamp.tv_sec > before.tv_sec + 60);
}

// The times of two changes.
// luck: time files
PROBE {
    int file = make_file("changed");
    struct timespec first = status_of(file).st_mtim;
    ONE_OF(, usleep(NUMBER(1, 300)));
    ONE_OF(sink = write(file, "x", 1), sink = ftruncate(file, 9), fchmod(file, 0600), file = make_file("other"));
    struct timespec second = status_of(file).ONE_OF(st_mtim, st_ctim);
    return ONE_OF(is_before(first, second), is_before(second, first));
}

// A temporary name.
// luck: files random
PROBE {
    char name[] = "tmp-XXXXXX";
    ONE_OF(mkstemp(name), mkdtemp(name), mkostemp(name, O_CLOEXEC));
    char letter = name[NUMBER(4, 9)];
    return ONE_OF(letter >= 'a', letter <= '9', letter % 2, letter == '/', !access(name, F_OK));
}

// The order of two temporary names.
// luck: files random
PROBE {
    char a[] = "tmp-XXXXXX", b[] = "tmp-XXXXXX";
    mkstemp(a);
    mkstemp(b);
    return strcmp(a, b) ONE_OF(<, ==) 0;
}

// Public and absent paths.
PROBE {
    const char *path = ONE_OF("/etc/passwd", "/etc/localtime", "/etc/os-release", "/usr/include/stdio.h", "/bin/sh", "/usr/share", "/etc/absent", "/usr/lib/../absent", "absent", "/etc/passwd/below");
    struct stat status;
    return ONE_OF(access(path, ONE_OF(F_OK, R_OK, X_OK)) == 0, fopen(path, "r") != 0, some_bit(ONE_OF(stat, lstat)(path, &status) ? errno : status.ONE_OF(st_mode, st_size, st_uid, st_mtime)));
}

// What a public file holds.
PROBE {
    char line[64] = "";
    FILE *file = fopen(ONE_OF("/etc/passwd", "/etc/os-release", "/etc/debian_version", "/usr/include/errno.h"), "r");
    return file && fgets(line, sizeof line, file) && some_bit(hash(line));
}

// What lies in the working folder.
PROBE {
    const char *path = ONE_OF("settings", "./settings", "logs/../settings", "logs", "logs/absent");
    char letter = 0;
    return ONE_OF(access(path, R_OK) == 0, read(open(path, O_RDONLY), &letter, 1) == 1 && letter == 't', outcome(mkdir(path, 0777)) == -EEXIST, open(path, O_WRONLY | O_CREAT | O_EXCL, 0666) >= 0);
}

// What a new file is like.
// luck: files
PROBE {
    ONE_OF(, umask(ONE_OF(0, 027, 077)));
    int file = make_file("fresh");
    sink = pwrite(file, "x", 1, ONE_OF(0, NUMBER(0, 20000)));
    return some_bit(status_of(file).ONE_OF(st_mode, st_size, st_nlink, st_uid, st_blocks, st_blksize));
}

// What a new folder is like.
// luck: files
PROBE {
    mkdir("folder", 0777);
    ONE_OF(, mkdir("folder/inner", 0777));
    struct stat status = status_of(open("folder", O_RDONLY));
    return ONE_OF(status.st_size == 4096, status.st_nlink == 2, some_bit(status.st_mode));
}

// Calls that a file system may be asked.
PROBE {
    struct statvfs system;
    int file = make_file("asked");
    return some_bit(outcome(ONE_OF(statvfs(".", &system), fsync(file), posix_fallocate(file, 0, 100), lockf(file, F_TLOCK, 0), pathconf(".", _PC_NAME_MAX), rmdir("asked"), symlink("nowhere", "asked"), copy_file_range(file, 0, file, 0, 0, 0))));
}

// What the process can read of itself.
PROBE {
    char text[256] = "";
    sink = ONE_OF(readlink("/proc/self/exe", text, 255), read(open(ONE_OF("/proc/self/cmdline", "/proc/self/comm"), O_RDONLY), text, 255));
    return some_bit(hash(text));
}
