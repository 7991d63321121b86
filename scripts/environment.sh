# shellcheck shell=sh
# Sourced by the scripts beside it. `prepare NAME` makes .venv hold requirements/NAME.txt, and puts it on the PATH.

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
venv=$root/.venv

quit() {
    echo "$*" >&2
    exit 1
}

create_venv() {
    python=${PYTHON:-python3}
    "$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' ||
        quit "alphatree needs Python 3.11 to 3.13, and '$python' is not one. Name another: PYTHON=python3.13 $0"
    "$python" -c 'import ensurepip' 2>/dev/null ||
        quit "'$python' cannot make a virtual environment. On Debian or Ubuntu: sudo apt-get install python3-venv"
    "$python" -m venv --clear "$venv"
    echo "$root" >"$venv/checkout"
}

prepare() {
    # A virtual environment breaks when its folder is moved or its Python is removed.
    if [ ! -x "$venv/bin/python" ] || [ "$(cat "$venv/checkout" 2>/dev/null)" != "$root" ]; then
        create_venv
    fi
    pins=$root/requirements/$1.txt
    if ! cmp -s "$pins" "$venv/$1.installed"; then
        echo "Installing requirements/$1.txt into .venv" >&2
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps -r "$pins" -e "$root"
        cp "$pins" "$venv/$1.installed"
    fi
    PATH=$venv/bin:$PATH
}
