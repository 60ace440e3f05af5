// Scenes about files, chosen by the first argument. Each exits with 42 if what it asks about holds.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define SCENE(name) if (!strcmp(argv[1], name))
#define GOAL(condition) exit((condition) ? 42 : 0)

static char text[1 << 17];
static struct stat a, b;

// The paths follow a sign, so that they do not count as given.
static void paths(char **argv) {
    SCENE("opens") {
        for (char **path = argv + 2; *path; path++)
            if (read(open(*path + 1, O_RDONLY), text, 1) != 1) GOAL(0);
        GOAL(1);
    }
    SCENE("exists") GOAL(!access(argv[2] + 1, F_OK));
    SCENE("starts") GOAL(read(open(argv[2] + 1, O_RDONLY), text, 1) == 1 && text[0] == argv[3][0]);
    SCENE("named") GOAL(!strcmp(basename(argv[2]), "seed.png") && open(argv[2], O_RDONLY) >= 0);
    SCENE("loads") GOAL(dlopen(argv[2] + 1, RTLD_NOW));
    SCENE("overwrites") {
        FILE *file = fopen(argv[2] + 1, argv[3]);
        GOAL(file && fputs("x", file) >= 0 && !fclose(file) && read(open(argv[2] + 1, O_RDONLY), text, 9) == 1);
    }
    SCENE("is-link") GOAL(!lstat(argv[2] + 1, &a) && S_ISLNK(a.st_mode));
    SCENE("has-folders") GOAL(!stat(argv[2] + 1, &a) && a.st_nlink > 2);
    SCENE("is-closed") GOAL(!stat(argv[2] + 1, &a) && !(a.st_mode & 077));
    SCENE("keeps-name") GOAL(!chdir(argv[2] + 1) && !strcmp(getcwd(text, 99), argv[2] + 1));
    SCENE("own-stack") {
        pthread_attr_t own;
        char *low;
        size_t size;
        if (pthread_getattr_np(pthread_self(), &own) || pthread_attr_getstack(&own, (void **)&low, &size)) GOAL(0);
        GOAL(low < (char *)&own && (char *)&own < low + size && size > 65536 && (size_t)low % 4096 == 0);
    }
}

static void input(char **argv) {
    struct pollfd waiting = { 0, POLLIN };
    SCENE("seeks") GOAL(lseek(0, 0, SEEK_END) >= 0);
    SCENE("tells") GOAL(lseek(0, 0, SEEK_CUR) == 0);
    SCENE("regular") GOAL(!fstat(0, &a) && S_ISREG(a.st_mode));
    SCENE("maps") GOAL(mmap(0, 1, PROT_READ, MAP_PRIVATE, 0, 0) != MAP_FAILED);
    SCENE("peeks") GOAL(pread(0, text, 1, 0) == 1);
    SCENE("rereads") GOAL(read(0, text, 1) == 1 && read(open("/dev/stdin", O_RDONLY), text + 1, 1) == 1 && text[0] == text[1]);
    SCENE("gulps") GOAL(read(0, text, sizeof text) > 65536);
    SCENE("stays") GOAL(poll(&waiting, 1, -1) == 1 && !(waiting.revents & POLLHUP));
    SCENE("shared") GOAL(!fstat(0, &a) && a.st_mode & S_IROTH);
    SCENE("getchar") GOAL(getchar() == 'a');
}

static int by_name(const void *left, const void *right) { return strcmp(*(char **)left, *(char **)right); }

// Each argument becomes a file in a new folder.
static void folders(char **argv) {
    char folder[] = "scene-XXXXXX", *names[32];
    int count = 0, wanted = 0;
    if (!mkdtemp(folder) || chdir(folder)) exit(1);
    while (argv[2 + wanted]) close(creat(argv[2 + wanted++], 0600));
    DIR *listing = opendir(".");
    struct dirent *entry, **entries;
    SCENE("dot-first") GOAL(!strcmp(readdir(listing)->d_name, "."));
    SCENE("counts") {
        while ((entry = readdir(listing))) count += entry->d_name[0] != '.';
        GOAL(count == wanted);
    }
    SCENE("first-position") GOAL(readdir(listing)->d_off == 1);
    SCENE("returns") {
        readdir(listing);
        long position = telldir(listing);
        while (readdir(listing)) {}
        for (seekdir(listing, position); readdir(listing);) count++;
        for (rewinddir(listing); readdir(listing);) count++;
        GOAL(count == 2 * wanted + 3);
    }
    SCENE("sorts") {
        while ((entry = readdir(listing)))
            if (entry->d_name[0] != '.') names[count++] = strdup(entry->d_name);
        qsort(names, count, sizeof *names, by_name);
        GOAL(count == wanted && !strcmp(names[0], argv[2]));
    }
    SCENE("scans") GOAL(scandir(".", &entries, 0, alphasort) == wanted + 2 && !strcmp(entries[2]->d_name, argv[2]));
    SCENE("empties") {
        close(mkstemp(strcpy(text, "XXXXXX")));
        while ((entry = readdir(listing))) unlink(entry->d_name);
        GOAL(!chdir("..") && !rmdir(folder));
    }
    stat(argv[2], &a), stat(argv[3], &b);
    SCENE("distinct") GOAL(a.st_ino != b.st_ino);
    SCENE("ascending") GOAL(a.st_ino < b.st_ino);
}

static void temporaries(char **argv) {
    char first[] = "/tmp/sceneXXXXXX", second[] = "/tmp/sceneXXXXXX";
    int fd = mkstemp(first), other = mkstemp(second);
    snprintf(text, sizeof text, "%s.old", first);
    write(fd, "x", 1);
    int is_reopened = !rename(first, text) && read(open(text, O_RDONLY), text + 99, 1) == 1;
    unlink(text), unlink(second), fstat(fd, &a);
    SCENE("renames") GOAL(is_reopened && !a.st_nlink);
    SCENE("differ") GOAL(strcmp(first, second));
    SCENE("digit") GOAL(first[10] <= '9');
    SCENE("copies") GOAL(!lseek(fd, 0, SEEK_SET) && copy_file_range(fd, 0, other, 0, 9, 0) == 1);
    SCENE("attribute") GOAL(fgetxattr(fd, "system.posix_acl_access", text, 99) < 0 && errno != ENOSYS);
    struct statvfs volume;
    SCENE("volume") GOAL(!fstatvfs(fd, &volume) && volume.f_bavail <= volume.f_bfree && volume.f_bfree <= volume.f_blocks);
    SCENE("crosses") {
        char far[] = "/dev/shm/sceneXXXXXX";
        close(creat(first, 0600)), mkstemp(far);
        int is_refused = rename(first, far) && errno == EXDEV;
        unlink(first), unlink(far);
        GOAL(is_refused);
    }
}

static void times(char **argv) {
    int fd = fileno(tmpfile());
    struct timespec now;
    SCENE("since") {
        time_t before = time(0);
        write(fd, "x", 1), fstat(fd, &a);
        GOAL(a.st_mtime >= before);
    }
    SCENE("lags") {
        clock_gettime(CLOCK_REALTIME, &now), write(fd, "x", 1), fstat(fd, &a);
        GOAL(a.st_mtime > now.tv_sec || a.st_mtime == now.tv_sec && a.st_mtim.tv_nsec >= now.tv_nsec);
    }
    SCENE("until") {
        write(fd, "x", 1), clock_gettime(CLOCK_REALTIME, &now), fstat(fd, &a);
        GOAL(a.st_mtime <= now.tv_sec && a.st_mtime > now.tv_sec - 60);
    }
    int other = fileno(tmpfile());
    write(fd, "x", 1);
    SCENE("sleeps") sleep(2);
    write(other, "x", 1), fstat(other, &b), fstat(fd, &a);
    SCENE("in-order") GOAL(a.st_mtime <= b.st_mtime);
    GOAL(a.st_mtime < b.st_mtime);
}

int main(int argc, char **argv) {
    const char *groups[] = { "paths", "input", "folders", "temporaries", "times" };
    void (*play[])(char **) = { paths, input, folders, temporaries, times };
    for (int i = 0; i < 5; i++)
        SCENE(groups[i]) play[i](argv + 1);
    return 1;
}
