/* Giving each repeat the folder as it was shipped. bench_report.h says what each routine takes and gives. */
#include "bench_report.h"

#include <dirent.h>
#include <errno.h>
#include <utime.h>

#define RESTORED 946684800L /* the time that each restored file has, so that any write shows */
#define MOST_NAMES 1000     /* to report */

static time_t last_restored;

static void fail_on(const char *name)
{
    perror(name);
    bench_fail("The program's files could not be put in place.");
}

char *bench_join(const char *folder, const char *name)
{
    char *path = (char *)malloc(strlen(folder) + strlen(name) + 2);
    if (!path)
        bench_fail("There is not enough memory for a file's name.");
    sprintf(path, "%s/%s", folder, name);
    return path;
}

static int same_content(const char *one, const char *other)
{
    static char pieces[2][16384];
    int first = open(one, O_RDONLY), second = open(other, O_RDONLY);
    long count, same;
    do {
        count = (long)read(first, pieces[0], sizeof pieces[0]);
        same = count >= 0 && (long)read(second, pieces[1], sizeof pieces[1]) == count
            && memcmp(pieces[0], pieces[1], (size_t)count) == 0;
    } while (same && count > 0);
    close(first);
    close(second);
    return (int)same;
}

/* A program may set a file's time, as compressors do. It cannot hide that something changed lately. */
int bench_was_written(const char *shipped, const char *work)
{
    struct stat is, was;
    if (lstat(work, &is) != 0)
        return 0;
    if (lstat(shipped, &was) != 0 || is.st_mtime != RESTORED || is.st_size != was.st_size)
        return 1;
    return is.st_ctime >= last_restored - 1 && !same_content(shipped, work);
}

static void tell(const char *kind, const char *name, int telling)
{
    static int told;
    if (telling && told++ < MOST_NAMES)
        bench_report_part(kind, name, "", 0);
}

/* Takes an open folder, and gives its next entry's name, or NULL after closing it. */
static const char *next_in(DIR *folder)
{
    struct dirent *entry;
    for (errno = 0; (entry = readdir(folder)) != NULL; errno = 0)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    if (errno != 0)
        fail_on("readdir");
    closedir(folder);
    return NULL;
}

static DIR *opened(const char *name)
{
    DIR *folder = opendir(name);
    if (!folder && errno == EACCES && chmod(name, 0700) == 0)
        folder = opendir(name);
    if (!folder)
        fail_on(name);
    return folder;
}

/* Takes a path in the work folder and the same one as shipped. Removes from it all that was not shipped. */
static void remove_new(const char *shipped, const char *work, int telling)
{
    struct stat is, was;
    const char *name;
    int is_new;
    if (lstat(work, &is) != 0)
        return;
    is_new = lstat(shipped, &was) != 0 || (was.st_mode & S_IFMT) != (is.st_mode & S_IFMT);
    if (S_ISDIR(is.st_mode)) {
        DIR *folder = opened(work);
        while ((name = next_in(folder)) != NULL) {
            char *from = bench_join(shipped, name), *to = bench_join(work, name);
            remove_new(from, to, telling);
            free(from);
            free(to);
        }
    } else if (is_new)
        tell("new", work, telling);
    if (is_new && (S_ISDIR(is.st_mode) ? rmdir(work) : unlink(work)) != 0)
        fail_on(work);
}

static void copy(const char *shipped, const char *work)
{
    static char piece[65536];
    struct utimbuf times;
    long count;
    int from = open(shipped, O_RDONLY), to;
    unlink(work);
    to = open(work, O_WRONLY | O_CREAT | O_EXCL, 0700);
    if (from < 0 || to < 0)
        fail_on(work);
    while ((count = (long)read(from, piece, sizeof piece)) != 0) {
        errno = ENOSPC; /* what a short write means */
        if (count < 0 || (long)write(to, piece, (size_t)count) != count)
            fail_on(work);
    }
    times.actime = times.modtime = RESTORED;
    if (close(from) != 0 || close(to) != 0 || utime(work, &times) != 0)
        fail_on(work);
}

/* Takes the same two paths. Copies all that is missing or changed. */
static void copy_changed(const char *shipped, const char *work, int telling)
{
    struct stat is, was;
    const char *name;
    int is_there = lstat(work, &is) == 0;
    if (lstat(shipped, &was) != 0)
        fail_on(shipped);
    if (S_ISDIR(was.st_mode)) {
        DIR *folder = opened(shipped);
        if (!is_there && mkdir(work, 0700) != 0)
            fail_on(work);
        while ((name = next_in(folder)) != NULL) {
            char *from = bench_join(shipped, name), *to = bench_join(work, name);
            copy_changed(from, to, telling);
            free(from);
            free(to);
        }
    } else if (!is_there || bench_was_written(shipped, work)) {
        tell(is_there ? "changed" : "gone", work, telling);
        copy(shipped, work);
    }
}

void bench_restore(const char *shipped, const char *work, int telling)
{
    remove_new(shipped, work, telling);
    copy_changed(shipped, work, telling);
    last_restored = time(NULL);
}
