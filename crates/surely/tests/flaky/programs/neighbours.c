// Exits with 0 if the use of a shared folder that its argument names works.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int create(const char *path) { return open(path, O_CREAT | O_EXCL | O_WRONLY, 0600) < 0; }

int main(int count, char **words) {
    const char *use = words[1], *path = words[2];
    char name[64] = "/tmp/fileXXXXXX";
    if (!strcmp(use, "create")) return create(path);
    if (!strcmp(use, "mkdir")) return mkdir(path, 0700) != 0;
    if (!strcmp(use, "mkdir-there")) return chdir("/tmp") || mkdir(path, 0700);
    if (!strcmp(use, "remove-first")) return remove(path), create(path);
    if (!strcmp(use, "either")) return create(path) && access(path, F_OK);
    if (!strcmp(use, "read")) return read(open(path, O_RDONLY), name, 1) > 0;
    if (!strcmp(use, "mkstemp")) return mkstemp(name) < 0 || unlink(name) || create(name);
    if (!strcmp(use, "mkdtemp")) return !mkdtemp(name) || create(strcat(name, "/fixed"));
    if (!strcmp(use, "pid")) return sprintf(name, "/dev/shm/surely-%d", getpid()), create(name);
    return 2;
}
