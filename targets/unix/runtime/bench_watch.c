/* Logging the files that a program uses, on Linux 5.7 or later. targets/unix/outside.py reads the log.
 *
 * A seccomp filter holds up each system call that names a file until the watcher has seen it. Unlike ptrace,
 * that follows threads and children by itself, and leaves all other calls at full speed. */
#undef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64 /* an address is an offset in /proc/PID/mem */
#include "bench_report.h"
#include "bench_watch.h"

#ifdef BENCH_CAN_WATCH
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

typedef struct {
    unsigned short code;
    unsigned char if_equal, otherwise;
    unsigned value;
} filter_step;

enum { LOAD_NUMBER = 0x20, JUMP_IF_EQUAL = 0x15, GIVE = 0x06, ALLOW = 0x7FFF0000, HOLD = 0x7FC00000 };
enum { NO_NEW_PRIVILEGES = 38, SET_FILTER = 1, HERE = -100, LONGEST_PATH = 4096, MOST_STEPS = 32 };
enum { FULL_SPEED = 4, WITH_LISTENER = 8, NOT_BEFORE_5_7 = 16 }; /* older kernels cannot let a call go on */
enum { LOOKS, OPENS, REPLACES };

/* `path` is the argument that names the file. With `has_folder`, the one before is an open folder. */
static const struct {
    int number, use, path, has_folder;
} calls[] = {
#ifdef SYS_open
    {SYS_open, OPENS, 0, 0},        {SYS_creat, REPLACES, 0, 0}, {SYS_rename, REPLACES, 1, 0},
    {SYS_link, REPLACES, 1, 0},     {SYS_access, LOOKS, 0, 0},
#endif
#ifdef SYS_stat
    {SYS_stat, LOOKS, 0, 0},        {SYS_lstat, LOOKS, 0, 0},
#endif
#ifdef SYS_stat64
    {SYS_stat64, LOOKS, 0, 0},      {SYS_lstat64, LOOKS, 0, 0},
#endif
#ifdef SYS_newfstatat
    {SYS_newfstatat, LOOKS, 1, 1},
#endif
#ifdef SYS_fstatat64
    {SYS_fstatat64, LOOKS, 1, 1},
#endif
#ifdef SYS_statx
    {SYS_statx, LOOKS, 1, 1},
#endif
#ifdef SYS_faccessat2
    {SYS_faccessat2, LOOKS, 1, 1},
#endif
#ifdef SYS_renameat
    {SYS_renameat, REPLACES, 3, 1},
#endif
#ifdef SYS_renameat2
    {SYS_renameat2, REPLACES, 3, 1},
#endif
    {SYS_openat, OPENS, 1, 1},      {SYS_faccessat, LOOKS, 1, 1}, {SYS_linkat, REPLACES, 3, 1}};

#define CALLS ((int)(sizeof calls / sizeof calls[0]))

/* Has the calls of this process and its descendants held up. Gives the file that they are read from, or -1. */
static int hold_calls(int racing)
{
    static filter_step steps[MOST_STEPS];
    struct {
        unsigned short count;
        filter_step *steps;
    } filter = {0, steps};
    int count, at;
    for (count = 0; racing ? bench_clock_calls[count] >= 0 : count < CALLS; count++)
        steps[1 + count].value = (unsigned)(racing ? bench_clock_calls[count] : calls[count].number);
    steps[0].code = LOAD_NUMBER;
    for (at = 0; at < count; at++) {
        steps[1 + at].code = JUMP_IF_EQUAL;
        steps[1 + at].if_equal = (unsigned char)(count - at);
    }
    steps[count + 1].code = steps[count + 2].code = GIVE;
    steps[count + 1].value = ALLOW;
    steps[count + 2].value = HOLD;
    filter.count = (unsigned short)(count + 3);
    prctl(NO_NEW_PRIVILEGES, 1UL, 0UL, 0UL, 0UL);
    return (int)syscall(SYS_seccomp, SET_FILTER, FULL_SPEED | WITH_LISTENER | NOT_BEFORE_5_7, &filter);
}

/* Takes a socket and an open file to send, or -1 to receive one. Gives the file, or -1 if none came. */
static int pass_file(int line, int file)
{
    union {
        struct cmsghdr head;
        char room[64];
    } control;
    struct msghdr message;
    memset(&message, 0, sizeof message);
    memset(&control, 0, sizeof control);
    message.msg_control = &control;
    message.msg_controllen = CMSG_SPACE(sizeof file);
    if (file >= 0) {
        control.head.cmsg_len = CMSG_LEN(sizeof file);
        control.head.cmsg_level = SOL_SOCKET;
        control.head.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.head), &file, sizeof file);
        return sendmsg(line, &message, 0) < 0 ? -1 : file;
    }
    if (recvmsg(line, &message, 0) >= 0 && control.head.cmsg_type == SCM_RIGHTS)
        memcpy(&file, CMSG_DATA(&control.head), sizeof file);
    return file;
}

/* Takes a call, its process's memory and its place in `calls`. Gives the full path that it names, or NULL. */
static const char *path_of(const bench_held_call *call, int memory, int kind)
{
    static char name[LONGEST_PATH + 1], path[2 * LONGEST_PATH + 2];
    int folder = calls[kind].has_folder ? (int)call->arguments[calls[kind].path - 1] : HERE;
    long count = (long)pread(memory, name, LONGEST_PATH, (off_t)call->arguments[calls[kind].path]);
    char link[64];
    if (count <= 0 || name[0] == '\0')
        return NULL;
    if (name[0] == '/')
        return name;
    if (folder == HERE)
        sprintf(link, "/proc/%u/cwd", call->task);
    else
        sprintf(link, "/proc/%u/fd/%d", call->task, folder);
    if ((count = (long)readlink(link, path, LONGEST_PATH)) <= 0)
        return NULL;
    sprintf(path + count, "/%s", name);
    return path;
}

/* Logs a call, as qemu/file_log.py does. Gives the error that it is to fail with, or 0. */
static int note(const bench_held_call *call, int memory, FILE *log, const char *hidden)
{
    const char *path;
    struct stat found;
    int kind = 0, flags;
    while (calls[kind].number != call->number)
        kind++;
    if ((path = path_of(call, memory, kind)) == NULL)
        return 0;
    flags = calls[kind].use == REPLACES ? O_WRONLY : O_RDONLY;
    if (calls[kind].use == OPENS)
        flags = (int)call->arguments[calls[kind].path + 1];
    if ((flags & O_ACCMODE) != O_WRONLY && !(flags & (O_TRUNC | O_EXCL)))
        fprintf(log, "%c%s%c", stat(path, &found) == 0 && S_ISREG(found.st_mode) ? 'F' : 'N', path, 0);
    if ((flags & O_ACCMODE) != O_RDONLY)
        fprintf(log, "%c%s%c", flags & O_CREAT || calls[kind].use == REPLACES ? 'C' : 'W', path, 0);
    return strcmp(path, hidden) == 0 ? ENOENT : 0;
}

/* Takes one of the program's calls, and a log, or NULL for the racing clock. */
static void handle(const bench_held_call *call, FILE *log, const char *hidden, bench_answer *answer)
{
    char name[40];
    int memory;
    sprintf(name, "/proc/%u/mem", call->task);
    memory = open(name, O_RDWR);
    if (log) {
        answer->error = -note(call, memory, log, hidden);
        answer->goes_on = !answer->error;
    } else
        bench_answer_racing(call, memory, answer);
    close(memory);
}

/* Answers every held call until the launcher's end of the line closes. */
static void serve(int listener, int line, pid_t launcher, const char *log_name, const char *hidden)
{
    FILE *log = log_name ? fopen(log_name, "w") : NULL;
    struct pollfd waiting[2];
    bench_held_call call;
    if (log_name && !log)
        bench_fail("The log of the program's files could not be written.");
    waiting[0].fd = listener;
    waiting[1].fd = line;
    waiting[0].events = waiting[1].events = POLLIN;
    for (;;) {
        bench_answer answer = {0, 0, 0, 1};
        if (poll(waiting, 2, -1) < 0)
            continue;
        if (waiting[1].revents)
            break;
        memset(&call, 0, sizeof call);
        if (ioctl(listener, _IOWR('!', 0, bench_held_call), &call) != 0)
            continue;
        answer.id = call.id;
        if ((pid_t)call.task != launcher)
            handle(&call, log, hidden, &answer);
        ioctl(listener, _IOWR('!', 1, bench_answer), &answer);
    }
    if (log)
        fclose(log);
}

int bench_watch(const char *log_name, const char *hidden)
{
    int line[2], listener, status = 0;
    pid_t launcher;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, line) != 0 || (launcher = fork()) < 0)
        return -1;
    close(line[launcher == 0 ? 0 : 1]);
    if (launcher == 0) {
        fcntl(line[1], F_SETFD, FD_CLOEXEC);
        if ((listener = hold_calls(!log_name)) >= 0)
            close(pass_file(line[1], listener));
        return -1;
    }
    if ((listener = pass_file(line[0], -1)) >= 0)
        serve(listener, line[0], launcher, log_name, hidden);
    waitpid(launcher, &status, 0);
    return status;
}

#else

int bench_watch(const char *log_name, const char *hidden)
{
    (void)log_name;
    (void)hidden;
    return -1;
}

#endif
