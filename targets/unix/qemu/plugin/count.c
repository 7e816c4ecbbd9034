/* A QEMU plugin that counts the instructions of a program's timed part.
 *
 * Options: whole=on counts from the first instruction, and probe=on only says hello.
 * At the exit it logs "block INSTRUCTIONS FUNCTION" for each block that ran, then "end". */
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "qemu_api.h"

EXPORTED int qemu_plugin_version = API_VERSION;

/* Instructions that always run together. */
typedef struct Block {
    uint64_t runs, count;
    const char *function;
    struct Block *older;
} Block;

static bool whole, counting, alone = true;
static pid_t process;
static Block *newest;

/* Runs before each block. QEMU runs threads side by side, so only the first may touch the counts. */
static void enter(unsigned cpu, void *block)
{
    if (cpu != 0)
        alone = false;
    else
        ((Block *)block)->runs += counting;
}

/* Runs before each block of bench_passes, where the timed part begins, and of main, where it has ended. */
static void turn(unsigned cpu, void *on)
{
    (void)cpu;
    counting = on != NULL;
}

static void translated(uint64_t plugin, struct qemu_plugin_tb *tb)
{
    (void)plugin;
    const char *function = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(tb, 0));
    bool starts = function && strcmp(function, "bench_passes") == 0;
    bool stops = function && strcmp(function, "main") == 0;
    if (!whole && (starts || stops)) {
        qemu_plugin_register_vcpu_tb_exec_cb(tb, turn, NO_REGISTERS, starts ? &counting : NULL);
        return;
    }
    Block *block = malloc(sizeof *block);
    if (!block)
        abort();
    *block = (Block){0, qemu_plugin_tb_n_insns(tb), function ? function : "", newest};
    newest = block;
    qemu_plugin_register_vcpu_tb_exec_cb(tb, enter, NO_REGISTERS, block);
}

static void forked(void) { alone = false; }

static void leaving(uint64_t plugin, void *data)
{
    (void)plugin, (void)data;
    if (getpid() != process || !alone)
        return;
    for (const Block *block = newest; block; block = block->older) {
        char line[300];
        snprintf(line, sizeof line, "block %" PRIu64 " %.200s\n", block->runs * block->count, block->function);
        if (block->runs > 0)
            qemu_plugin_outs(line);
    }
    qemu_plugin_outs("end\n");
}

EXPORTED int qemu_plugin_install(uint64_t plugin, const void *about, int argc, char **argv)
{
    (void)about;
    for (int n = 0; n < argc; n++) {
        whole |= strcmp(argv[n], "whole=on") == 0;
        if (strcmp(argv[n], "probe=on") == 0) {
            puts("hello");
            exit(0);
        }
    }
    counting = whole;
    process = getpid();
    pthread_atfork(forked, NULL, NULL);
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
    qemu_plugin_register_atexit_cb(plugin, leaving, NULL);
    return 0;
}
