"""What runs on the far side. Only what ksh88 and the utilities of AIX 4.3 have may appear here."""

# All that the login shell sees, and the same in sh, ksh and csh. An empty ENV keeps ksh from reading the
# user's aliases. "retrobench" shows in ps that the process is ours. The session's id follows it.
SHELL = "exec env ENV= LC_ALL=C sh -s retrobench"

# However the shell ends, `finish` ends all that it started, and signals nothing else.
#
# OpenSSH makes the shell the leader of a process group, whose number is then $$. Dropbear leaves it in the
# server's own group, which must never be signalled: there, `finish` follows the shell's children instead.
# That misses a process whose parent has ended, as a group misses a daemon. So each command also holds the
# file $mark open, as descriptor 8, by which Linux's /proc finds both.
#
# The watcher may be the one to run `finish`, and in a subshell $$ is still the shell's number. The shell is
# killed last, since the lock counts only while it lives. If the lock is gone, the folder is another run's.
FINISH = r"""
finish() {
    trap '' HUP TERM PIPE
    exec 2>/dev/null
    self=$(exec sh -c 'echo $PPID')
    shell=$self
    kill -TERM -$$ || end_descendants
    for process in /proc/[0-9]*; do
        [ "$process/fd/8" -ef "$mark" ] && end_family "${process#/proc/}"
    done
    cd /
    if [ -n "$run" ] && [ -d "$locks/ssh.$$" ]; then
        rm -rf "$run"
        [ "$kept" != 0 ] || rm -rf "$folder"
    fi
    rmdir "$locks/ssh.$$"
    kill -KILL -$$ || kill -KILL $shell $self
}

end_descendants() {
    for child in $(children $$); do
        [ "$child" = "$self" ] && shell=$$
    done
    end_family "$shell"
}

end_family() {
    set -- "$1" $(children "$1")
    [ "$1" = "$self" ] || [ "$1" = "$shell" ] || kill -KILL "$1"
    shift
    for child do
        end_family "$child"
    done
}

children() {
    if [ -f /proc/self/stat ]; then
        grep -l "^PPid:.$1\$" /proc/[0-9]*/status | sed 's/[^0-9]//g'
    else
        ps -A -o ppid= -o pid= | sed -n "s/^ *$1  *\([0-9][0-9]*\) *\$/\1/p"
    fi
}
"""

# To lock, a run makes a claim and only then looks for others. Of two at once, at least one sees the other
# and withdraws. A claim counts only while its process lives, so none is ever stale.
LOCK = r"""
label='sh -s retrobench'

has_argument() {
    { ps -p "$1" -o args= || tr '\0' ' ' <"/proc/$1/cmdline"; } 2>/dev/null | grep "$2" >/dev/null
}

ours() {
    if has_argument $$ "$label"; then has_argument "$1" "$label"; else kill -0 "$1" 2>/dev/null; fi
}

evict() {
    has_argument "$1" "$2" && kill -HUP "$1"
}

claim() {
    [ -d "$locks" ] || (umask 0; mkdir -p "$locks") || return 1
    mkdir -p "$locks/ssh.$$" || return 1
    for other in "$locks"/ssh.*; do
        [ "$other" = "$locks/ssh.$$" ] && continue
        if ours "${other##*.}"; then
            rmdir "$locks/ssh.$$"
            echo "${other##*.}"
            return 0
        fi
        rmdir "$other" 2>/dev/null
    done
    return 0
}
"""

# When a link falls silent, sshd takes hours to notice. So `watch` ends the session once the beats stop.
SESSION = r"""
umask 077
unset CDPATH
session=$2
locks=${RETROBENCH_LOCKS:-/tmp/retrobench-locks}
run=
mark=
kept=
job=

enter() {
    mkdir -p "$1" && cd "$1" || return 1
    folder=$(pwd)/retrobench-$(id -u)-$(uname -n)
    mkdir -p "$folder" || return 1
    if [ -h "$folder" ] || [ ! -O "$folder" ]; then
        echo "$folder is a link, or belongs to someone else" >&2
        return 1
    fi
    chmod 700 "$folder" && cd "$folder" && rm -rf run && mkdir -p run/tmp files || return 1
    run=$folder/run
    mark=$run/$session
    true >"$mark" || return 1
    TMPDIR=$run/tmp
    export TMPDIR
    kept=$2
    find files -type f -mtime "+$kept" -exec rm -f {} \;
    watch "$3" </dev/null >/dev/null 2>&1 &
}

sums() {
    there=
    for file in "$@"; do
        [ -f "$file" ] && there="$there $file"
    done
    [ -z "$there" ] || { touch $there; cksum $there; }
}

beat() {
    [ -f "$mark.beat" ] || echo >"$mark.beat"
}

watch() {
    trap finish HUP
    while :; do
        sleep "$1" &
        wait
        rm "$mark.beat" || finish
    done
}

trap finish EXIT HUP TERM PIPE
"""

FUNCTIONS = FINISH + LOCK + SESSION

# After a failed write it still reads to the end, so that the sender gets to hear why. What a cut link
# leaves is never used: each file's checksum is compared before its first use in a session.
RECEIVE = """umask 077
exec 8<{mark}
if cat >{path} && chmod 700 {path}; then cksum <{path}; else rm -f {path}; cat >/dev/null; false; fi"""
