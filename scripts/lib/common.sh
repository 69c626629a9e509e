# shellcheck shell=bash
# Paths, locks and Debian packages, for every script.

set -euo pipefail
shopt -s inherit_errexit

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
build=$root/build
PATH=$PATH:/usr/sbin:/sbin

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# Prints the comment that opens the running script, and exits with status $1.
usage() {
	sed -n '2,/^$/s/^# \?//p' "$0" >&$(($1 ? 2 : 1))
	exit "$1"
}

# locked NAME CMD...: runs CMD in a subshell, one holder of NAME at a time.
locked() (
	mkdir -p "$build/locks"
	exec 9>"$build/locks/$1"
	flock 9
	"${@:2}"
)

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

missing_packages() {
	local installed package
	installed=$(dpkg-query -W -f '${Package}:${db:Status-Status}\n')
	for package; do
		grep -qxF "$package:installed" <<<"$installed" || echo "$package"
	done
}

apt_get() {
	as_root apt-get -qq update
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq \
		--no-install-recommends -o DPkg::Lock::Timeout=300 "$@" >&2
}

install_missing() {
	local missing
	mapfile -t missing < <(missing_packages "$@")
	((${#missing[@]})) || return 0
	say "installing ${missing[*]}"
	apt_get install "${missing[@]}"
}

need_packages() {
	locked packages install_missing "$@"
}
