# Set-up shared by scripts/test and scripts/demo. Source it; it moves to the checkout's root.
# What it installs goes into .venv, but for system packages where it has the right to install those.

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
VENV=$PWD/.venv
export PATH=$VENV/bin:$PATH MLFLOW_DISABLE_TELEMETRY=true

say() { echo "==> $*" >&2; }
die() { echo "error: $*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

# Installs Debian packages, or fails quietly where that would take a password.
apt_install() {
  local root=(env DEBIAN_FRONTEND=noninteractive)
  have apt-get || return 1
  if [ "$(id -u)" != 0 ]; then
    sudo -n true 2>/dev/null || return 1
    root=(sudo "${root[@]}")
  fi
  say "Installing $*"
  "${root[@]}" apt-get update -qq && "${root[@]}" apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# Without root: unpacks a Debian package, and those that it needs and the machine lacks, under .venv/system.
apt_unpack() {
  local state=$VENV/apt archive
  local private=(-qq -o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state" -o Debug::NoLocking=true)
  have apt-get || return 1
  say "Unpacking $1 into .venv"
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  apt-get "${private[@]}" update 2>/dev/null
  apt-get "${private[@]}" install -y --download-only --reinstall --no-install-recommends "$@" >/dev/null || return 1
  for archive in "$state"/archives/*.deb; do
    dpkg-deb --extract "$archive" "$VENV/system" && rm "$archive"
  done
}

# Puts an unpacked program on the PATH, together with its libraries.
expose() {
  local libraries
  libraries=$(printf '%s:' "$VENV"/system/{usr/,}lib/*-linux-gnu{,/pulseaudio})
  printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' "${libraries%:}" "$1" >"$VENV/bin/${1##*/}"
  chmod +x "$VENV/bin/${1##*/}"
}

make_venv() {
  local python
  for python in python3 python3.{11..14}; do
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || continue
    "$python" -m venv --clear "$VENV" >/dev/null 2>&1 && return
    # Debian leaves the part that installs pip out of its Python, but pip can be fetched and can install itself.
    if "$python" -m venv --clear --without-pip "$VENV" && apt_unpack python3-pip-whl; then
      local wheel=("$VENV"/system/usr/share/python-wheels/pip-*.whl)
      "$VENV/bin/python" "${wheel[0]}/pip" install --quiet "${wheel[0]}" && return
    fi
  done
  return 1
}

# Installs the project with the given extras, unless that was done since setup.cfg last changed.
install_project() {
  local stamp=$VENV/installed-$1
  if [ ! -x "$VENV/bin/pip" ]; then
    make_venv || { apt_install python3 python3-venv && make_venv; } || die "install Python 3.11 or later"
  fi
  cmp -s setup.cfg "$stamp" && return
  say "Installing the project into .venv, which takes a few minutes the first time"
  "$VENV/bin/pip" install --quiet --disable-pip-version-check --editable ".[$1]"
  cp setup.cfg "$stamp"
}

install_postgres() {
  if have initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql; then
    return
  elif apt_unpack postgresql; then
    expose "$VENV"/system/usr/lib/postgresql/*/bin/initdb
    expose "$VENV"/system/usr/lib/postgresql/*/bin/pg_ctl
  elif have brew && brew install postgresql@17; then
    ln -sf "$(brew --prefix postgresql@17)/bin/initdb" "$VENV/bin/"
  else
    die "install PostgreSQL's server, so that initdb is on the PATH"
  fi
}

install_chromium() {
  if have chromium; then
    return
  elif ! grep -qs '^ID=debian' /etc/os-release; then # Ubuntu's package is only a pointer to a snap.
    playwright install chromium
  elif ! apt_install chromium; then
    apt_unpack chromium && expose "$VENV/system/usr/lib/chromium/chromium"
  fi
}

# One test has Compose read docker-compose.yml, which needs no Docker engine. Without Compose it is skipped.
install_compose() {
  docker compose version >/dev/null 2>&1 || have docker-compose || apt_install docker-compose || true
}
