#!/usr/bin/env bash
# setup.sh [NAME=VALUE...]: prepares a node of either cluster file. It is safe to run again.
# Each NAME=VALUE becomes a variable of Ray and of the node's shells. With VAXLABEL_VENV=FOLDER, the node
# uses that virtual environment, and nothing is installed.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
state=~/.vaxlabel

fail() {
    echo "Error: $*" >&2
    exit 2
}

apt_install() {
    command -v apt-get >/dev/null || fail "install this system's packages for: $*"
    sh "$checkout/cluster/apt-install.sh" "$@"
}

for setting; do
    [[ $setting =~ ^[A-Za-z_][A-Za-z0-9_]*= ]] || fail "setup.sh takes only NAME=VALUE"
    [[ $setting != VAXLABEL_REDIS_URL=* ]] || fail "name a managed Redis under file_mounts, where no log shows it"
    export "${setting?}"
done
# A shell that read the last run's env file has that run's variables, so only the arguments count.
venv=$(printf '%s\n' "$@" | sed -n 's/^VAXLABEL_VENV=//p')
install -d -m 700 "$state"

if [ -z "$venv" ]; then
    venv=$state/venv
    python=${PYTHON:-python3}
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "vaxlabel needs Python 3.11 or later. Name one after setup.sh, as in PYTHON=python3.12"
    command -v crontab >/dev/null || apt_install cron
    if [ ! -x "$venv/bin/pip" ]; then
        "$python" -c 'import ensurepip' 2>/dev/null || apt_install "$(basename "$python")-venv"
        "$python" -m venv "$venv"
    fi
    echo "Installing into $venv. The first time takes some minutes."
    "$venv/bin/pip" install --quiet --constraint "$checkout/constraints.txt" \
        --editable "$checkout[cluster,japanese,train]"
    sh "$checkout/cluster/install-redis.sh" "$venv/redis"
fi
for program in python ray supervisord vaxlabel; do
    [ -x "$venv/bin/$program" ] || fail "$venv has no $program. Install vaxlabel[cluster] there"
done

{
    printf 'export %q\n' "$@" "PYTHONPATH=$checkout:$checkout/cluster:$checkout/workers:$checkout/shared"
    printf 'export PATH=%q:$PATH\n' "$venv/bin"
    cat <<'END'
export VAXLABEL_REDIS_URL=$(cat ~/.vaxlabel/redis-url 2>/dev/null)
export RAY_USAGE_STATS_REPORT_URL=off # even when disabled, Ray would report that it is
# `ray down` runs `ray stop` on the head, and Supervisor would take that for a crash.
ray() {
    if [ "${1-}" = stop ]; then python -m vaxlabel_cluster.node stop; fi
    command ray "$@"
}
END
} >"$state/env"

# `ray exec` and `ray down` find their programs through ~/.bashrc.
hook='[ ! -f ~/.vaxlabel/env ] || . ~/.vaxlabel/env'
grep -qsxF "$hook" ~/.bashrc || printf '\n%s\n' "$hook" >>~/.bashrc
