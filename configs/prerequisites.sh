#!/bin/sh
# Installs, on Debian or Ubuntu, what `make bench` (argument: bench) or `make test` (test) lacks.
# Without the right to install, it prints the line to run.
set -eu
purpose=$1
python=${PYTHON:-python3}
needed=""
useful=""

has() { command -v "$1" >/dev/null 2>&1; }

# The folder of a PostgreSQL 15 or later, in the order of driver/rowhop/server/installations.py.
postgres_folder() {
    if [ -n "${ROWHOP_PG_BIN:-}" ]; then echo "$ROWHOP_PG_BIN"; return; fi
    {
        command -v initdb || true
        ls "${CONDA_PREFIX:-/nonexistent}/bin/initdb" || true
        ls -vr /usr/lib/postgresql/*/bin/initdb /usr/pgsql-*/bin/initdb || true
        for prefix in "${HOMEBREW_PREFIX:-/opt/homebrew}" /usr/local /home/linuxbrew/.linuxbrew; do
            ls -r "$prefix"/opt/postgresql*/bin/initdb || true
        done
        sed 's|$|/bin/initdb|' "${HOME:-}/.conda/environments.txt" || true
    } 2>/dev/null | while IFS= read -r initdb; do
        if "$initdb" --version 2>/dev/null | grep -Eq '\) (1[5-9]|[2-9][0-9])'; then
            dirname "$(readlink -f "$initdb")"
            break
        fi
    done
}

# The major version that the package `postgresql` would install; empty if apt does not know.
offered_major() {
    apt-cache depends postgresql 2>/dev/null | sed -n 's/.*Depends: postgresql-\([0-9][0-9]*\)$/\1/p'
}

find_missing() {
    needed="" useful=""
    "$python" -c 'import ensurepip, venv' 2>/dev/null || needed="$needed ${python##*/}-venv"
    folder=$(postgres_folder)
    case $folder in
        "") needed="$needed postgresql"; major=$(offered_major) ;;
        /usr/lib/postgresql/*) major=$(echo "$folder" | cut -d/ -f5) ;;
        *) major="" ;;  # Debian's extensions do not fit another build.
    esac
    if [ -n "$major" ]; then
        extensions=/usr/share/postgresql/$major/extension
        [ -e "$extensions/pg_partman.control" ] || useful="$useful postgresql-$major-partman"
        [ "$purpose" != test ] || [ -e "$extensions/plpgsql_check.control" ] ||
            useful="$useful postgresql-$major-plpgsql-check"
    fi
    if [ "$purpose" = test ]; then
        has pgbouncer || [ -x /usr/sbin/pgbouncer ] || useful="$useful pgbouncer"
        has redis-server || useful="$useful redis-server"
        has chromium || has chromium-browser || useful="$useful chromium"
        has git || useful="$useful git"
    fi
}

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

may_install() {
    has apt-get || return 1
    [ "$(id -u)" = 0 ] && return
    has sudo || return 1
    sudo -n true 2>/dev/null && return
    # Asks for a password only where one is needed, can be typed and is likely to be of use.
    [ -n "$needed" ] && [ -t 0 ] && id -Gn | grep -Eqw 'sudo|admin|wheel' && sudo -v
}

check_python() {
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' && return
    echo "rowhop needs Python 3.11 or later, and $python is older. Name another:" >&2
    echo "  make $purpose PYTHON=python3.12" >&2
    exit 2
}

install() {
    as_root apt-get update -qq || echo "The package lists could not be updated; trying anyway." >&2
    find_missing  # A new machine knows its PostgreSQL's version only now.
    if [ -z "$folder" ] && [ "${major:-15}" -lt 15 ]; then
        echo "This system packages PostgreSQL $major, and rowhop needs 15 or later." >&2
        echo "Install one from the PostgreSQL project's apt repository, or from conda-forge." >&2
        exit 2
    fi
    packages=$needed
    for package in $useful; do
        if apt-cache show "$package" >/dev/null 2>&1; then packages="$packages $package"; fi
    done
    [ -n "$packages" ] || return 0
    echo "Installing:$packages" >&2
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends $packages >/dev/null
}

if has "$python"; then check_python; fi
find_missing
[ -n "$needed$useful" ] || exit 0
echo "Missing on this machine:$needed$useful" >&2
if may_install; then
    echo "Getting that with apt-get." >&2
    install
    check_python
    exit 0
fi
if has apt-get; then
    echo "You may not install packages here. Run this, or have it run:" >&2
    echo "  sudo apt-get update && sudo apt-get install -y$needed$useful" >&2
else
    echo "Those are Debian's names. Install the same with this system's package manager." >&2
fi
[ -z "$needed" ] || exit 2
echo "Going on without: only some features and tests need that." >&2
