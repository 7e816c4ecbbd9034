/* Watching a program, on Linux 5.9 or later, for bench_files.c or bench_race.c.
 *
 * A seccomp filter holds up each system call that concerns them until the watcher has seen it. Unlike ptrace,
 * that follows threads and children by itself, and leaves all other calls at full speed. */
#include "bench_report.h"
#include "bench_watch.h"

#ifdef BENCH_CAN_WATCH
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

typedef struct {
    unsigned short code;
    unsigned char if_equal, otherwise;
    unsigned value;
} filter_step;

enum { LOAD_NUMBER = 0x20, JUMP_IF_EQUAL = 0x15, GIVE = 0x06, ALLOW = 0x7FFF0000, HOLD = 0x7FC00000 };
enum { NO_NEW_PRIVILEGES = 38, SET_FILTER = 1, MOST_STEPS = 1000, NANOSECONDS_A_LOOK = 1000000 };
enum { FULL_SPEED = 4, WITH_LISTENER = 8, NOT_BEFORE_5_7 = 16 }; /* older kernels cannot let a call go on */
enum { FEWER_INTERRUPTIONS = 32 }; /* since 5.19; a signal can still fail a call that is not yet seen */

/* Has the calls of this process and its descendants held up. Gives the file that they are read from, or -1. */
static int hold_calls(int racing)
{
    static filter_step steps[MOST_STEPS];
    struct {
        unsigned short count;
        filter_step *steps;
    } filter = {0, steps};
    const char *const *lists = racing ? bench_clock_calls : bench_harmless_calls, *list;
    int count = 0, number, file, flags = FULL_SPEED | WITH_LISTENER | NOT_BEFORE_5_7;
    steps[count++].code = LOAD_NUMBER;
    while ((list = *lists++) != NULL)
        while ((number = bench_next_call(&list)) >= 0) {
            steps[count].code = JUMP_IF_EQUAL;
            steps[count].otherwise = 1;
            steps[count++].value = (unsigned)number;
            steps[count].code = GIVE;
            steps[count++].value = racing ? HOLD : ALLOW;
        }
    steps[count].code = GIVE;
    steps[count++].value = racing ? ALLOW : HOLD;
    filter.count = (unsigned short)count;
    prctl(NO_NEW_PRIVILEGES, 1UL, 0UL, 0UL, 0UL);
    file = (int)syscall(SYS_seccomp, SET_FILTER, flags | FEWER_INTERRUPTIONS, &filter);
    return file >= 0 ? file : (int)syscall(SYS_seccomp, SET_FILTER, flags, &filter);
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

/* Takes one of the program's calls. With no log, the clock races. */
static void handle(const bench_watcher *watcher, const bench_held_call *call, bench_answer *answer)
{
    char name[40];
    int memory;
    sprintf(name, "/proc/%u/mem", call->task);
    memory = open(name, O_RDWR);
    if (watcher->log)
        bench_note_file(watcher, call, memory, answer);
    else
        bench_answer_racing(call, memory, answer);
    close(memory);
}

/* Answers every held call until the launcher's end of the line closes. */
static void serve(int listener, int line, pid_t launcher, const char *log_name, const char *hidden)
{
    FILE *log = log_name ? fopen(log_name, "w") : NULL;
    struct pollfd waiting[2];
    bench_held_call call;
    bench_watcher watcher;
    bench_looks looks = {0, 0, 0, 0, 0, 0, 0, 0, 0};
    struct timespec pause = {0, 0};
    double next_look = 0, left;
    int ready;
    watcher.listener = listener;
    watcher.architecture = 0;
    watcher.log = log;
    watcher.log_name = log_name;
    watcher.hidden = hidden;
    if (log_name && !log)
        bench_fail("The log of the program's files could not be written.");
    waiting[0].fd = listener;
    waiting[1].fd = line;
    waiting[0].events = waiting[1].events = POLLIN;
    looks.last_look = bench_wall_seconds();
    for (;;) {
        bench_answer answer = {0, 0, 0, 1};
        if (next_look == 0) /* at uneven times, so as not to keep step with the program */
            next_look = bench_wall_seconds() + NANOSECONDS_A_LOOK * 2e-9 * rand() / RAND_MAX;
        left = next_look - bench_wall_seconds();
        pause.tv_nsec = left > 0 && left < 1 ? (long)(left * 1e9) : 0;
        if ((ready = ppoll(waiting, 2, log ? &pause : NULL, NULL)) == 0) {
            bench_look(&looks, waiting);
            next_look = 0;
        }
        if (ready <= 0)
            continue;
        if (looks.seen + looks.awake > 0)
            fprintf(log, "S%f %f %f %f%c", looks.proven, looks.seen, looks.awake, looks.asked, 0);
        looks.proven = looks.seen = looks.awake = looks.asked = looks.last_asleep = 0;
        if (waiting[1].revents)
            break;
        memset(&call, 0, sizeof call);
        if (ioctl(listener, _IOWR('!', 0, bench_held_call), &call) != 0)
            continue;
        answer.id = call.id;
        if ((pid_t)call.task == launcher)
            watcher.architecture = call.architecture;
        else
            handle(&watcher, &call, &answer);
        ioctl(listener, _IOWR('!', 1, bench_answer), &answer);
    }
    if (log)
        fclose(log);
}

/* bench_race.c needs it. */
static int can_trace(void)
{
    int status = 1;
    pid_t child = fork();
    if (child == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
    return child > 0 && waitpid(child, &status, 0) > 0 && status == 0;
}

int bench_watch(const char *log_name, const char *hidden)
{
    int line[2], listener, status = 0;
    pid_t launcher;
    if (access("/proc/thread-self/children", R_OK) != 0 || !can_trace())
        return -1;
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
