"""The bundled benchmarks and `lab check`, through each kind of server."""

import pytest

from tests.support import aix, sshd
from tests.support.labs import make_lab, rows_of, write
from tests.support.tools import lab
from tests.support.unix import plain

pytestmark = pytest.mark.ssh

THERE = '[toolchains.there]\ncc = "gcc"\nflags = ["-O2"]\nbuilds_on = "target"\n'


def dropbear(start):
    server = start(kind=sshd.serve_dropbear)
    return server, server.table("far", toolchains=["gcc"])


def legacy(start):
    server = start(kind=sshd.serve_legacy)
    return server, server.table("far", toolchains=["there"], legacy=True) + THERE


def behind_a_jump_host(start):
    server, gate = start(config=[sshd.SFTP]), start("gate")
    (gate.folder / "authorized_keys").write_text(sshd.public(server.key))
    server.known_hosts.write_text(server.known_hosts.read_text() + gate.known_hosts.read_text())
    return server, server.table("far", toolchains=["gcc"], jump=f"{sshd.USER}@127.0.0.1:{gate.port}")


def imitation_aix(start, toolchains=("xlc", "aix-gcc")):
    server = start(kind=aix.serve_aix)
    return server, server.table("far", toolchains=toolchains, legacy=True) + aix.toolchains(server)


@pytest.mark.parametrize("machine", [behind_a_jump_host, legacy, dropbear, imitation_aix])
def test_the_bundled_benchmarks_are_bit_exact(start, tmp_path, machine):
    server, lab_toml = machine(start)
    folder = write(tmp_path / "lab", {"lab.toml": lab_toml})
    cells, images = ["mnist", "-v", "integer"], 40
    if machine is imitation_aix:  # the others differ only in how they are reached
        cells += ["names", "-v", "float32", "-v", "c", "--set", "epochs=200"]
        images = 400  # only first passes are timed there, and they must outweigh a cold start
    result = lab("run", *cells, "-t", "far", "--set", f"images={images}", cwd=folder)
    assert result.returncode in (0, 4), result.stdout + result.stderr
    rows = rows_of(folder, "mnist") + (rows_of(folder, "names") if "names" in cells else [])
    assert len(rows) == (6 if machine is imitation_aix else 1)
    assert {(row["status"], row["timing"]) for row in rows} == {("ok", "measured")}
    for row in rows:  # QEMU translates in the first pass, so with some noise that may be found cold
        assert row["bit_exact"] == "true" or (machine is imitation_aix and "a cold start" in row["detail"])
    assert all(row["load"] and row["wall_seconds"] for row in rows)
    # The imitation's programs run under QEMU, which has a thread of its own.
    assert machine is imitation_aix or not any("first pass" in row["detail"] for row in rows)
    assert server.logins() == 1
    server.assert_tidy()
    if machine is imitation_aix:
        assert {row["compiler_version"][:8] for row in rows} == {"XL C 5.0", "GCC 2.95"}
        flags = " ".join(row["flags"] for row in rows if row["variant"] == "float32")
        assert "-qfloat=nomaf" in flags and "-mno-fused-madd" in flags


def test_check_walks_through_first_contact(start, tmp_path):
    server, lab_toml = imitation_aix(start)
    result = lab("check", "-t", "far", cwd=write(tmp_path / "lab", {"lab.toml": lab_toml}))
    assert result.returncode == 0, result.stdout + result.stderr
    for words in ("OpenSSH", "AIX", "MiB free", "XL C 5.0", "GCC 2.95.3", "big-endian", "timer", "load"):
        assert words in " ".join(result.stdout.split())
    server.assert_tidy()


@sshd.on_servers("no-group")
def test_check_leaves_a_server_without_groups_running(server, tmp_path):
    folder = write(tmp_path / "lab", {"lab.toml": server.table("far", toolchains=["gcc"])})
    result = lab("check", "-t", "far", cwd=folder)
    assert result.returncode == 0 and "dropbear" in result.stdout, result.stdout + result.stderr
    server.assert_tidy()


def test_check_gives_the_remedy(start, tmp_path):
    table = start(kind=sshd.serve_legacy).table("far", toolchains=["gcc"])
    result = lab("check", "-t", "far", cwd=write(tmp_path / "lab", {"lab.toml": table}))
    assert result.returncode == 3 and "set legacy = true" in " ".join(result.stdout.split())


def test_the_xlc_double_refuses_what_xl_c_5_would(start, tmp_path):
    main = "int main(void) {{ {} return 0; }}\n"
    sources = {
        "fine": main.format("long long wide = 0; (void)wide;"),
        "comment": "// C99\n" + main.format(""),
        "stdint": "#include <stdint.h>\n" + main.format(""),
        "expf": "#include <math.h>\n" + main.format("expf(1);"),
        "mixed": main.format("int a; a = 1; int b;"),
        "hidden": "#include <sys/time.h>\n" + main.format("struct timeval now;"),
        "flag": main.format(""),
    }
    bench = "".join(f'[variants.{name}]\nsources = ["{name}.c"]\n' for name in sources)
    files = {"bench.toml": f'expected = "empty"\n{bench}flags = ["-ffp-contract=off"]', "empty": ""}
    files |= {f"{name}.c": source for name, source in sources.items()}
    folder = make_lab(tmp_path / "lab", files, imitation_aix(start, ["xlc"])[1])
    assert lab("run", "-t", "far", cwd=folder).returncode == 1
    rows = {row["variant"]: row for row in rows_of(folder)}
    assert [name for name, row in rows.items() if row["status"] != "build-failed"] == ["fine"]
    assert rows["fine"]["status"] == "ok" and "<stdint.h> not found" in rows["stdint"]["detail"]


@pytest.mark.parametrize("can_watch", [True, False], ids=["linux", "aix"])
def test_a_first_run_is_watched_over_ssh_too(start, tmp_path, can_watch):
    if can_watch:
        server = start()
        lab_toml = server.table("far", toolchains=["gcc"])
    else:
        server, lab_toml = imitation_aix(start, ["xlc"])
    bodies = {
        "caching": f"""volatile int i = 0; if (fopen("{tmp_path}/cache", "r")) return 0;
            for (fopen("{tmp_path}/cache", "w"); i < 200000000; i++) continue;""",
        "clocked": "while (clock() < CLOCKS_PER_SEC / 5) continue;",
    }
    files = {f"benchmarks/b/{name}.c": plain(body, "#include <time.h>") for name, body in bodies.items()}
    variants = "".join(f'[variants.{name}]\nsources = ["{name}.c"]\n' for name in bodies)
    files |= {"lab.toml": lab_toml, "benchmarks/b/empty": ""}
    folder = write(tmp_path / "lab", files | {"benchmarks/b/bench.toml": f'expected = "empty"\n{variants}'})
    lab("run", "b", "-t", "far", cwd=folder)
    details = {row["variant"]: row["detail"] for row in rows_of(folder, "b")}
    assert "also writes it" in details["caching"]
    assert "by the clock" in details["clocked"]
    server.assert_tidy()


def test_a_secret_of_the_machine_that_builds_is_masked(start, tmp_path):
    server = start(env={"A_TOKEN": "hush4hush"})
    files = {
        "bench.toml": 'expected = "out"\nvariants.v = { make = [], binary = "it" }',
        "Makefile": "it:\n\tfalse $(A_TOKEN)",
        "out": "",
    }
    folder = make_lab(tmp_path / "lab", files, server.table("far", toolchains=["there"]) + THERE)
    lab("run", "-t", "far", cwd=folder)
    assert "false $A_TOKEN" in rows_of(folder)[0]["detail"]
