/* Logging the files that a watched program uses, as qemu/file_log.py does. targets/unix/watch.py reads the log.
 * For a file that is hidden, the watcher makes the call itself, on a stand-in that starts out absent. */
#include "bench_report.h"
#include "bench_watch.h"

#ifdef BENCH_CAN_WATCH
#include <errno.h>
#include <sys/ioctl.h>

enum { HERE = -100, LONGEST_PATH = 4096, LONG_FORM_SIZE = 256 };
enum { ASKS, DESCRIBES, FOLLOWS, READS_LINK, OPENS, CREATES, RENAMES, MAKES_FOLDER, REMOVES, MARKS, MARKS_OPEN };
enum { SHARES_MEMORY = 20, SHARES_SEMAPHORES, SHARES_QUEUE, SHARES_ANY, ENDS, UNKNOWN };

/* `path` is the argument that names the file, or the key. With `has_folder`, the one before is an open folder. */
static const struct {
    const char *list;
    int use, path, has_folder;
} calls[] = {
    {BENCH_CALLS(SYS_open), OPENS, 0, 0},
    {BENCH_CALLS(SYS_openat), OPENS, 1, 1},
    {BENCH_CALLS(SYS_creat), CREATES, 0, 0},
    {BENCH_CALLS(SYS_access), ASKS, 0, 0},
    {BENCH_CALLS(SYS_faccessat; SYS_faccessat2), ASKS, 1, 1},
    {BENCH_CALLS(SYS_stat; SYS_lstat; SYS_stat64; SYS_lstat64), DESCRIBES, 0, 0},
    {BENCH_CALLS(SYS_newfstatat; SYS_fstatat64; SYS_statx), DESCRIBES, 1, 1},
    {BENCH_CALLS(SYS_chdir; SYS_execve), FOLLOWS, 0, 0},
    {BENCH_CALLS(SYS_execveat), FOLLOWS, 1, 1},
    {BENCH_CALLS(SYS_readlink), READS_LINK, 0, 0},
    {BENCH_CALLS(SYS_readlinkat), READS_LINK, 1, 1},
    {BENCH_CALLS(SYS_rename), RENAMES, 1, 0},
    {BENCH_CALLS(SYS_renameat; SYS_renameat2), RENAMES, 3, 1},
    {BENCH_CALLS(SYS_mkdir), MAKES_FOLDER, 0, 0},
    {BENCH_CALLS(SYS_mkdirat), MAKES_FOLDER, 1, 1},
    {BENCH_CALLS(SYS_unlink; SYS_rmdir), REMOVES, 0, 0},
    {BENCH_CALLS(SYS_unlinkat), REMOVES, 1, 1},
    {BENCH_CALLS(SYS_link; SYS_symlink), MARKS, 1, 0},
    {BENCH_CALLS(SYS_linkat), MARKS, 3, 1},
    {BENCH_CALLS(SYS_symlinkat), MARKS, 2, 1},
    {BENCH_CALLS(SYS_mknod; SYS_chmod; SYS_chown; SYS_chown32; SYS_lchown; SYS_lchown32), MARKS, 0, 0},
    {BENCH_CALLS(SYS_utime; SYS_utimes; SYS_truncate; SYS_truncate64), MARKS, 0, 0},
    {BENCH_CALLS(SYS_mknodat; SYS_fchmodat; SYS_fchownat; SYS_utimensat; SYS_utimensat_time64), MARKS, 1, 1},
    {BENCH_CALLS(SYS_fchmod; SYS_fchown; SYS_fchown32), MARKS_OPEN, 1, 1},
    {BENCH_CALLS(SYS_shmget), SHARES_MEMORY, 0, 0},
    {BENCH_CALLS(SYS_semget), SHARES_SEMAPHORES, 0, 0},
    {BENCH_CALLS(SYS_msgget), SHARES_QUEUE, 0, 0},
    {BENCH_CALLS(SYS_ipc), SHARES_ANY, 1, 0},
    {BENCH_CALLS(SYS_exit; SYS_exit_group), ENDS, 0, 0}, /* held, or bench_asleep.c loses sight of its turns */
    {NULL, UNKNOWN, 0, 0}};

#ifndef SYS_statx
#define SYS_statx (-1)
#endif

typedef char full_path[2 * LONGEST_PATH + 200];

/* Takes a call's number, and gives its place in `calls`. */
static int kind_of_call(int wanted)
{
    const char *list;
    int kind, number;
    for (kind = 0; (list = calls[kind].list) != NULL; kind++)
        while ((number = bench_next_call(&list)) >= 0)
            if (number == wanted)
                return kind;
    return kind;
}

/* Takes a call and one of its process's open files, or HERE. Puts the full path in `path`, or gives 0. */
static int path_of_open(const bench_held_call *call, int file, char *path)
{
    char link[64];
    long count;
    if (file == HERE)
        sprintf(link, "/proc/%u/cwd", call->task);
    else
        sprintf(link, "/proc/%u/fd/%d", call->task, file);
    count = (long)readlink(link, path, LONGEST_PATH);
    path[count < 0 ? 0 : count] = '\0';
    return count > 0;
}

/* Takes a call, its process's memory, and which argument is a name. Puts its full path in `path`, or gives 0. */
static int read_path(const bench_held_call *call, int memory, int argument, int has_folder, char *path)
{
    static char name[LONGEST_PATH + 1];
    if (pread(memory, name, LONGEST_PATH, (off_t)call->arguments[argument]) <= 0 || name[0] == '\0')
        return 0;
    path[0] = '\0';
    if (name[0] != '/') {
        if (!path_of_open(call, has_folder ? (int)call->arguments[argument - 1] : HERE, path))
            return 0;
        strcat(path, "/");
    }
    strcat(path, name);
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
    case MARKS:
        return 0;
    case ASKS:
    case FOLLOWS:
    case READS_LINK:
        return access(path, F_OK);
    case DESCRIBES:
        return describe_for(call, memory, calls[kind].path, path);
    case MAKES_FOLDER:
        return mkdir(path, 0700);
    case REMOVES:
        return remove(path);
    case RENAMES:
        errno = ENOENT;
        if (!read_path(call, memory, calls[kind].path - 1 - has_folder, has_folder, source))
            return -1;
        redirect(watcher, source);
        return rename(source, path);
    }
    return open_for(watcher->listener, call, path, flags);
}

/* Gives the log's letter for a file or a link that leads nowhere, a folder, a named pipe, or none of them. */
static int kind_of(const char *path)
{
    struct stat found;
    if (stat(path, &found) != 0)
        return lstat(path, &found) == 0 ? 'F' : 'N';
    return S_ISREG(found.st_mode) ? 'F' : S_ISDIR(found.st_mode) ? 'D' : S_ISFIFO(found.st_mode) ? 'M' : 'N';
}

/* Takes a call that may find a System V object, its use, and its key. */
static void note_key(FILE *log, const bench_held_call *call, int use, int key)
{
    static const char *const tables[] = {"shm", "sem", "msg"};
    int which = (int)call->arguments[0] & 0xFFFF; /* the older `ipc` stands for them all */
    if (use == SHARES_ANY)
        use = which == 23 ? SHARES_MEMORY : which == 2 ? SHARES_SEMAPHORES : which == 13 ? SHARES_QUEUE : 0;
    if (use && key != 0) /* IPC_PRIVATE */
        fprintf(log, "K%s %d%c", tables[use - SHARES_MEMORY], key, 0);
}

/* Takes a call's use, its full path, and the flags of a like `open`. */
static void note_use(FILE *log, int use, const char *path, int flags)
{
    char first;
    if (use == MARKS)
        fprintf(log, "M%s%c", path, 0);
    if (use == MARKS || use == REMOVES || (use == READS_LINK && readlink(path, &first, 1) < 0))
        return;
    if (flags & O_EXCL ? flags & O_CREAT : !(flags & O_TRUNC)) /* even a writer sees its length */
        fprintf(log, "%c%s%c", kind_of(path), path, 0);
    if ((flags & O_ACCMODE) != O_RDONLY)
        fprintf(log, "%c%s%c", flags & O_CREAT ? 'C' : 'W', path, 0);
}

void bench_note_file(const bench_watcher *watcher, const bench_held_call *call, int memory, bench_answer *answer)
{
    static full_path path;
    int kind = kind_of_call(call->architecture == watcher->architecture ? call->number : -1);
    int use = calls[kind].use, at = calls[kind].path;
    int flags = use < OPENS ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;
    if (use == UNKNOWN)
        fprintf(watcher->log, "U%d%c", call->number, 0);
    else if (use >= SHARES_MEMORY && use <= SHARES_ANY)
        note_key(watcher->log, call, use, (int)call->arguments[at]);
    if (use >= SHARES_MEMORY)
        return;
    if (use == MARKS_OPEN || !read_path(call, memory, at, calls[kind].has_folder, path)) {
        if (use >= MARKS && calls[kind].has_folder && path_of_open(call, (int)call->arguments[at - 1], path))
            note_use(watcher->log, MARKS, path, flags);
        return;
    }
    if (use == OPENS)
        flags = (int)call->arguments[at + 1];
    if (use == MAKES_FOLDER)
        flags |= O_EXCL;
    note_use(watcher->log, use, path, flags);
    if (redirect(watcher, path)) {
        answer->result = act_for(watcher, call, memory, kind, path, flags);
        answer->error = answer->result < 0 ? -errno : 0;
        /* These cannot be made for it. Once it has made the stand-in, the true file will do. */
        answer->goes_on = (use == FOLLOWS || use == READS_LINK) && answer->result == 0;
    }
}

#endif
