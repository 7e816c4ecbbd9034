/* The system calls that can neither leave a mark for a later run nor find one, so that a watched program makes
 * them unseen. Any other is followed up by bench_files.c, or leaves the cell unchecked. */
#include "bench_report.h"
#include "bench_watch.h"

#ifdef BENCH_CAN_WATCH

const char *const bench_harmless_calls[] = {
    /* Open files */
    BENCH_CALLS(SYS_read; SYS_write; SYS_readv; SYS_writev; SYS_pread64; SYS_pwrite64; SYS_preadv; SYS_pwritev),
    BENCH_CALLS(SYS_preadv2; SYS_pwritev2; SYS_close; SYS_close_range; SYS_lseek; SYS__llseek; SYS_dup; SYS_dup2),
    BENCH_CALLS(SYS_dup3; SYS_fcntl; SYS_fcntl64; SYS_ioctl; SYS_flock; SYS_fstat; SYS_fstat64; SYS_getdents),
    BENCH_CALLS(SYS_getdents64; SYS_ftruncate; SYS_ftruncate64; SYS_fallocate; SYS_fsync; SYS_fdatasync; SYS_sync),
    BENCH_CALLS(SYS_syncfs; SYS_sync_file_range; SYS_sync_file_range2; SYS_fadvise64; SYS_fadvise64_64),
    BENCH_CALLS(SYS_arm_fadvise64_64; SYS_readahead; SYS_sendfile; SYS_sendfile64; SYS_splice; SYS_tee),
    BENCH_CALLS(SYS_vmsplice; SYS_copy_file_range; SYS_statfs; SYS_statfs64; SYS_fstatfs; SYS_fstatfs64; SYS_getcwd),
    BENCH_CALLS(SYS_fchdir; SYS_umask; SYS_memfd_create),
    /* Pipes and sockets, and waiting for them */
    BENCH_CALLS(SYS_pipe; SYS_pipe2; SYS_socket; SYS_socketpair; SYS_socketcall; SYS_bind; SYS_listen; SYS_connect),
    BENCH_CALLS(SYS_accept; SYS_accept4; SYS_shutdown; SYS_send; SYS_sendto; SYS_sendmsg; SYS_sendmmsg; SYS_recv),
    BENCH_CALLS(SYS_recvfrom; SYS_recvmsg; SYS_recvmmsg; SYS_getsockname; SYS_getpeername; SYS_getsockopt),
    BENCH_CALLS(SYS_setsockopt; SYS_poll; SYS_ppoll; SYS_ppoll_time64; SYS_select; SYS__newselect; SYS_pselect6),
    BENCH_CALLS(SYS_pselect6_time64; SYS_epoll_create; SYS_epoll_create1; SYS_epoll_ctl; SYS_epoll_wait),
    BENCH_CALLS(SYS_epoll_pwait; SYS_epoll_pwait2; SYS_eventfd; SYS_eventfd2),
    /* Memory */
    BENCH_CALLS(SYS_brk; SYS_mmap; SYS_mmap2; SYS_munmap; SYS_mremap; SYS_mprotect; SYS_msync; SYS_madvise),
    BENCH_CALLS(SYS_mincore; SYS_mlock; SYS_mlock2; SYS_mlockall; SYS_munlock; SYS_munlockall; SYS_mbind),
    BENCH_CALLS(SYS_get_mempolicy; SYS_set_mempolicy; SYS_move_pages; SYS_membarrier; SYS_cacheflush),
    BENCH_CALLS(SYS_riscv_flush_icache),
    /* System V objects, once they are found */
    BENCH_CALLS(SYS_shmat; SYS_shmdt; SYS_shmctl; SYS_semop; SYS_semtimedop; SYS_semtimedop_time64; SYS_semctl),
    BENCH_CALLS(SYS_msgsnd; SYS_msgrcv; SYS_msgctl),
    /* Processes and threads */
    BENCH_CALLS(SYS_fork; SYS_vfork; SYS_clone; SYS_clone3; SYS_wait4; SYS_waitid; SYS_waitpid; SYS_pidfd_open),
    BENCH_CALLS(SYS_futex; SYS_futex_time64; SYS_futex_waitv; SYS_set_tid_address; SYS_set_robust_list),
    BENCH_CALLS(SYS_get_robust_list; SYS_rseq; SYS_set_thread_area; SYS_get_thread_area; SYS_arch_prctl; SYS_prctl),
    BENCH_CALLS(SYS_personality; SYS_ptrace; SYS_swapcontext; SYS_setpgid; SYS_setsid; SYS_setpriority; SYS_nice),
    BENCH_CALLS(SYS_setrlimit; SYS_prlimit64; SYS_perf_event_open; SYS_sched_yield; SYS_sched_setaffinity),
    BENCH_CALLS(SYS_sched_setscheduler; SYS_sched_setparam; SYS_sched_setattr; SYS_setuid; SYS_setgid),
    BENCH_CALLS(SYS_setresuid; SYS_setresgid; SYS_setuid32; SYS_setgid32; SYS_setresuid32; SYS_setresgid32),
    /* Signals */
    BENCH_CALLS(SYS_kill; SYS_tkill; SYS_tgkill; SYS_pause; SYS_signal; SYS_sigaction; SYS_sigprocmask),
    BENCH_CALLS(SYS_sigreturn; SYS_sigaltstack; SYS_rt_sigaction; SYS_rt_sigprocmask; SYS_rt_sigreturn),
    BENCH_CALLS(SYS_rt_sigpending; SYS_rt_sigsuspend; SYS_rt_sigtimedwait; SYS_rt_sigtimedwait_time64),
    BENCH_CALLS(SYS_rt_sigqueueinfo; SYS_rt_tgsigqueueinfo; SYS_signalfd; SYS_signalfd4; SYS_restart_syscall),
    /* Clocks */
    BENCH_CALLS(SYS_time; SYS_times; SYS_gettimeofday; SYS_getrusage; SYS_clock_gettime; SYS_clock_gettime64),
    BENCH_CALLS(SYS_clock_getres; SYS_clock_getres_time64; SYS_nanosleep; SYS_clock_nanosleep),
    BENCH_CALLS(SYS_clock_nanosleep_time64; SYS_alarm; SYS_getitimer; SYS_setitimer; SYS_timer_create),
    BENCH_CALLS(SYS_timer_delete; SYS_timer_settime; SYS_timer_settime64; SYS_timer_gettime; SYS_timer_gettime64),
    BENCH_CALLS(SYS_timer_getoverrun; SYS_timerfd_create; SYS_timerfd_settime; SYS_timerfd_settime64),
    BENCH_CALLS(SYS_timerfd_gettime; SYS_timerfd_gettime64),
    /* Questions */
    BENCH_CALLS(SYS_getpid; SYS_getppid; SYS_gettid; SYS_getpgrp; SYS_getpgid; SYS_getsid; SYS_getuid; SYS_geteuid),
    BENCH_CALLS(SYS_getgid; SYS_getegid; SYS_getresuid; SYS_getresgid; SYS_getgroups; SYS_getuid32; SYS_geteuid32),
    BENCH_CALLS(SYS_getgid32; SYS_getegid32; SYS_getresuid32; SYS_getresgid32; SYS_getgroups32; SYS_capget),
    BENCH_CALLS(SYS_getrlimit; SYS_ugetrlimit; SYS_getpriority; SYS_getcpu; SYS_getrandom; SYS_uname; SYS_sysinfo),
    BENCH_CALLS(SYS_riscv_hwprobe; SYS_sched_getaffinity; SYS_sched_getscheduler; SYS_sched_getparam),
    BENCH_CALLS(SYS_sched_getattr; SYS_sched_get_priority_max; SYS_sched_get_priority_min),
    BENCH_CALLS(SYS_sched_rr_get_interval),
    /* ARM's own cacheflush and set_tls */
    "0xF0002; 0xF0005", NULL};

int bench_next_call(const char **list)
{
    while (**list) {
        const char *end = *list + strcspn(*list, ";");
        char *at = (char *)*list + strspn(*list, " ");
        int is_absent = *at == 'S', number = 0; /* its name is still there */
        while ((at += strcspn(at, "0123456789")) < end) /* some systems write a sum */
            number += (int)strtol(at, &at, 0);
        *list = end + (*end == ';');
        if (!is_absent)
            return number;
    }
    return -1;
}

#endif
