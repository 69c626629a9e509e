# shellcheck shell=bash
# Fresh Debian systems in folders, and the README's commands to run in them.

# shellcheck source-path=SCRIPTDIR/../../scripts/lib
# shellcheck source=fetch.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/fetch.sh"

# make_system FOLDER RELEASE PACKAGE...: the essential packages and these, which
# may be files, from the mirrors that this machine uses and in its way.
make_system() {
	local own options=() item sources

	need_packages mmdebstrap iproute2
	own=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	sources=$(debian_sources | sed "s/^/deb /; s/ $own/ $2/")
	while read -r item; do
		options+=("--aptopt=$item")
	done < <(apt-config dump --no-empty Acquire::{http,https,Check-Date,Check-Valid-Until})
	for item in "${@:3}"; do
		options+=("--include=$item")
	done
	as_root mmdebstrap --variant=essential --dpkgopt=force-unsafe-io "${options[@]}" \
		--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount "$2" "$1" <<<"$sources"
	echo "127.0.0.1 localhost $HOSTNAME" | as_root tee "$1/etc/hosts" >/dev/null
}

# in_system [--offline] FOLDER CMD...: as root. Its mounts and processes end
# with CMD. With chroot alone, nsenter would lead back out of it.
# shellcheck disable=SC2016 # for the inner shell
in_system() {
	local namespaces=(--mount --pid) set_up=''

	if [[ $1 == --offline ]]; then
		namespaces+=(--net) set_up='ip link set lo up'
		shift
	fi
	as_root unshare "${namespaces[@]}" --fork --kill-child sh -ec "$set_up"'
		mount --bind "$0" "$0"
		cd "$0"
		mount -t proc proc proc
		mount -t sysfs sys sys
		mount --rbind /dev dev
		mount --move . /
		exec chroot . env -i HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin \
			DEBIAN_FRONTEND=noninteractive "$@"' "$@"
}

# readme_commands GREP-ARG...: a script of the lines of the README's sh blocks
# that grep picks. Like a person, it lets a server start and sees how it ends.
# shellcheck disable=SC2016 # for that script
readme_commands() {
	local listening='grep -qs ":4853 0*:0000 0A" /proc/net/tcp{,6}' # on port 18515

	echo 'set -eux'
	sed -n '/^```sh$/,/^```$/{/^```/d; s/ *#.*//; p}' "$root/README.md" | grep "$@" |
		sed "s|&\$|\\& server=\$!; until $listening; do kill -0 \$server; sleep 0.1; done|"
	echo '[[ ! -v server ]] || wait $server'
}
