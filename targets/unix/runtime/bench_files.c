/* Logging the files that a watched program uses, as qemu/file_log.py does. targets/unix/watch.py reads the log.
 * For a file that is hidden, the watcher makes the call itself, on a stand-in that starts out absent. */
#include "bench_report.h"
#include "bench_watch.h"

#ifdef BENCH_CAN_WATCH
#include <errno.h>
#include <sys/ioctl.h>

enum { HERE = -100, LONGEST_PATH = 4096, LONG_FORM_SIZE = 256 };
enum { ASKS, DESCRIBES, OPENS, CREATES, RENAMES, LINKS, MAKES_FOLDER, REMOVES, ENDS, SHARES };

/* `path` is the argument that names the file. With `has_folder`, the one before is an open folder. */
static const struct {
    int number, use, path, has_folder;
} calls[] = {
#ifdef SYS_open
    {SYS_open, OPENS, 0, 0},        {SYS_creat, CREATES, 0, 0}, {SYS_rename, RENAMES, 1, 0},
    {SYS_link, LINKS, 1, 0},        {SYS_access, ASKS, 0, 0},   {SYS_mkdir, MAKES_FOLDER, 0, 0},
    {SYS_unlink, REMOVES, 0, 0},    {SYS_rmdir, REMOVES, 0, 0},
#endif
#ifdef SYS_shmget
    {SYS_shmget, SHARES, 0, 0}, /* its `path` is a key */
#endif
#ifdef SYS_stat
    {SYS_stat, DESCRIBES, 0, 0},        {SYS_lstat, DESCRIBES, 0, 0},
#endif
#ifdef SYS_stat64
    {SYS_stat64, DESCRIBES, 0, 0},      {SYS_lstat64, DESCRIBES, 0, 0},
#endif
#ifdef SYS_newfstatat
    {SYS_newfstatat, DESCRIBES, 1, 1},
#endif
#ifdef SYS_fstatat64
    {SYS_fstatat64, DESCRIBES, 1, 1},
#endif
#ifdef SYS_statx
    {SYS_statx, DESCRIBES, 1, 1},
#endif
#ifdef SYS_faccessat2
    {SYS_faccessat2, ASKS, 1, 1},
#endif
#ifdef SYS_renameat
    {SYS_renameat, RENAMES, 3, 1},
#endif
#ifdef SYS_renameat2
    {SYS_renameat2, RENAMES, 3, 1},
#endif
    {SYS_openat, OPENS, 1, 1},      {SYS_faccessat, ASKS, 1, 1}, {SYS_linkat, LINKS, 3, 1},
    {SYS_mkdirat, MAKES_FOLDER, 1, 1}, {SYS_unlinkat, REMOVES, 1, 1},
    {SYS_exit, ENDS, 0, 0},         {SYS_exit_group, ENDS, 0, 0}}; /* bench_asleep.c loses sight of its turns */

#define CALLS ((int)(sizeof calls / sizeof calls[0]))
#ifndef SYS_statx
#define SYS_statx (-1)
#endif

typedef char full_path[2 * LONGEST_PATH + 200];

int bench_file_call(int place)
{
    return place < CALLS ? calls[place].number : -1;
}

/* Takes a call, its process's memory, and which argument is a name. Puts its full path in `path`, or gives 0. */
static int read_path(const bench_held_call *call, int memory, int argument, int has_folder, char *path)
{
    static char name[LONGEST_PATH + 1];
    int folder = has_folder ? (int)call->arguments[argument - 1] : HERE;
    long count = (long)pread(memory, name, LONGEST_PATH, (off_t)call->arguments[argument]);
    char link[64];
    if (count <= 0 || name[0] == '\0')
        return 0;
    strcpy(path, name);
    if (name[0] == '/')
        return 1;
    if (folder == HERE)
        sprintf(link, "/proc/%u/cwd", call->task);
    else
        sprintf(link, "/proc/%u/fd/%d", call->task, folder);
    if ((count = (long)readlink(link, path, LONGEST_PATH)) <= 0)
        return 0;
    sprintf(path + count, "/%s", name);
    return 1;
}

/* If the path is hidden, as qemu/file_log.py explains, changes it to its stand-in's and gives 1. */
static int redirect(const bench_watcher *watcher, char *path)
{
    static full_path rest;
    size_t length = strlen(watcher->hidden);
    if (length == 0 || strncmp(path, watcher->hidden, length) != 0 || !strchr("/-", path[length]))
        return 0;
    strcpy(rest, path + length);
    strcpy(path, watcher->log_name);
    strcat(strcat(path, ".stand-in"), rest);
    return 1;
}

/* Opens a file for the program that made the call. Gives its number there, or -1. */
static long open_for(int listener, const bench_held_call *call, const char *path, int flags)
{
    struct given_file {
        bench_i64 id;
        int how, own_number, their_number, flags;
    } given = {0, 0, 0, 0, 0};
    long number;
    given.id = call->id;
    if ((given.own_number = open(path, flags, 0600)) < 0)
        return -1;
    number = ioctl(listener, _IOW('!', 3, struct given_file), &given);
    close(given.own_number);
    return number;
}

/* Answers a call of the stat family, whose path is argument `at`, about another path. Gives 0 or -1. */
static long describe_for(const bench_held_call *call, int memory, int at, const char *path)
{
    char long_form[LONG_FORM_SIZE];
    struct stat about;
    long written = -1;
    if (call->number == SYS_statx) {
        if (syscall(SYS_statx, HERE, path, 0, (unsigned)call->arguments[3], long_form) == 0)
            written = (long)pwrite(memory, long_form, sizeof long_form, (off_t)call->arguments[4]);
    } else if (stat(path, &about) == 0)
        written = (long)pwrite(memory, &about, sizeof about, (off_t)call->arguments[at + 1]);
    return written < 0 ? -1 : 0;
}

/* Makes a call on `path` in place of the one that it names. Gives its result, or -1 with errno set. */
static long act_for(const bench_watcher *watcher, const bench_held_call *call, int memory, int kind,
                    const char *path, int flags)
{
    static full_path source;
    int has_folder = calls[kind].has_folder;
    switch (calls[kind].use) {
    case ASKS:
        return access(path, F_OK);
    case DESCRIBES:
        return describe_for(call, memory, calls[kind].path, path);
    case MAKES_FOLDER:
        return mkdir(path, 0700);
    case REMOVES:
        return remove(path);
    case RENAMES:
    case LINKS:
        errno = ENOENT;
        if (!read_path(call, memory, calls[kind].path - 1 - has_folder, has_folder, source))
            return -1;
        redirect(watcher, source);
        return calls[kind].use == RENAMES ? rename(source, path) : link(source, path);
    }
    return open_for(watcher->listener, call, path, flags);
}

/* Gives the log's letter for a file, a folder, or neither. */
static int kind_of(const char *path)
{
    struct stat found;
    if (stat(path, &found) != 0)
        return 'N';
    return S_ISREG(found.st_mode) ? 'F' : S_ISDIR(found.st_mode) ? 'D' : 'N';
}

void bench_note_file(const bench_watcher *watcher, const bench_held_call *call, int memory, bench_answer *answer)
{
    static full_path path;
    int kind = 0, use, flags;
    while (calls[kind].number != call->number)
        kind++;
    use = calls[kind].use;
    if (use == SHARES) {
        if ((int)call->arguments[0] != 0) /* IPC_PRIVATE */
            fprintf(watcher->log, "K%d%c", (int)call->arguments[0], 0);
        return;
    }
    if (use == ENDS || !read_path(call, memory, calls[kind].path, calls[kind].has_folder, path))
        return;
    flags = use == ASKS || use == DESCRIBES ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;
    if (use == OPENS)
        flags = (int)call->arguments[calls[kind].path + 1];
    if (use == MAKES_FOLDER || use == LINKS)
        flags |= O_EXCL;
    if (flags & O_EXCL ? flags & O_CREAT : (flags & O_ACCMODE) != O_WRONLY && !(flags & O_TRUNC))
        fprintf(watcher->log, "%c%s%c", kind_of(path), path, 0);
    if ((flags & O_ACCMODE) != O_RDONLY && use != REMOVES)
        fprintf(watcher->log, "%c%s%c", flags & O_CREAT ? 'C' : 'W', path, 0);
    if (redirect(watcher, path)) {
        answer->goes_on = 0;
        answer->result = act_for(watcher, call, memory, kind, path, flags);
        answer->error = answer->result < 0 ? -errno : 0;
    }
}

#endif
