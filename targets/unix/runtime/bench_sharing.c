/* What a copy of the process shares with it, or lacks. bench_report.h says what each routine gives. */
#include "bench_report.h"

#define BENCH_MOST_FILES 64

static off_t bench_offsets[BENCH_MOST_FILES];

static int bench_has_threads(void)
{
    struct stat tasks;
    return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3;
}

static int bench_has_shared_memory(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[200];
    int found = 0;
    if (!maps)
        return 0;
    while (fgets(line, sizeof line, maps))
        found |= strstr(line, " rw-s ") != NULL || strstr(line, " rwxs ") != NULL;
    fclose(maps);
    return found;
}

int bench_count_shared_files(void)
{
    struct stat about;
    int file, mode, count = 0;
    for (file = 3; file < BENCH_MOST_FILES; file++)
        if (fstat(file, &about) == 0) {
            mode = fcntl(file, F_GETFL) & O_ACCMODE;
            count += mode == O_RDWR || (mode == O_RDONLY && S_ISFIFO(about.st_mode));
        }
    return count;
}

int bench_can_be_copied(void)
{
    return !bench_has_threads() && !bench_has_shared_memory();
}

void bench_note_offsets(void)
{
    int file;
    for (file = 3; file < BENCH_MOST_FILES; file++)
        bench_offsets[file] = lseek(file, 0, SEEK_CUR);
}

void bench_restore_offsets(void)
{
    int file;
    for (file = 3; file < BENCH_MOST_FILES; file++)
        if (bench_offsets[file] >= 0)
            lseek(file, bench_offsets[file], SEEK_SET);
}
