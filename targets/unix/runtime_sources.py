"""The files of runtime/ that go into a benchmark, and those that make the launcher."""

IN_A_BENCHMARK = ["bench_main.c", "bench_afresh.c", "bench_sharing.c", "bench_steps.c", "bench_report.c"]
IN_THE_LAUNCHER = [
    "bench_launch.c",
    "bench_folder.c",
    "bench_watch.c",
    "bench_files.c",
    "bench_race.c",
    "bench_report.c",
]
