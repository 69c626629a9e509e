# shellcheck shell=bash
# Debian packages that are unpacked under build/ instead of being installed.

# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

apt_state=$build/apt

# shellcheck disable=SC2016 # apt expands these fields
debian_sources() {
	apt-get indextargets --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' \
		'Identifier: Packages' 'Origin: Debian' 'Component: main' | sort -u
}

private_apt() {
	"apt-$1" -c "$apt_state/apt.conf" "${@:2}"
}

# The machine may list no source packages, and its apt set-up is not ours to change.
update_private_apt() {
	local key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' source

	[[ $(debian_sources) ]] || as_root apt-get -qq update
	[[ $(debian_sources) ]] || die "apt is configured with no Debian source"
	mkdir -p "$apt_state"/{lists/partial,cache,sources.list.d}
	debian_sources | while read -r source; do
		printf '%s\n' {deb,deb-src}" $key $source"
	done >"$apt_state/sources.list"
	cat >"$apt_state/apt.conf" <<-EOF
		Dir::Etc::SourceList "$apt_state/sources.list";
		Dir::Etc::SourceParts "$apt_state/sources.list.d";
		Dir::State::Lists "$apt_state/lists";
		Dir::Cache "$apt_state/cache";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
	EOF
	private_apt get -qq update
}

# fetch DIR STAMP FILL...: unless DIR carries STAMP, has FILL create ./tree in
# a scratch folder and renames that to DIR, so that DIR is whole or absent.
fetch() {
	has_stamp "$@" || locked fetch fetch_locked "$@"
}

has_stamp() {
	[[ -f $1/.stamp && $(<"$1/.stamp") == "$2" ]]
}

fetch_locked() {
	local scratch=$build/fetching

	if has_stamp "$@"; then return; fi
	say "fetching $2"
	update_private_apt
	rm -rf "$scratch"
	mkdir -p "$scratch" "$(dirname "$1")"
	cd "$scratch" || exit
	"${@:3}" >&2
	echo "$2" >tree/.stamp
	if [[ -e $1 ]]; then mv "$1" old; fi
	mv tree "$1"
	rm -rf "$scratch"
}

unpack_rdma_core() {
	private_apt get -qq source --download-only "rdma-core=$1" >/dev/null
	dpkg-source -q --no-check -x rdma-core_*.dsc tree >/dev/null
	# Objects built against another release must look older than these headers.
	find tree -type f -exec touch {} +
}

# A provider needs the private headers of the very release that loads it.
fetch_rdma_core() {
	local version
	version=$(dpkg-query -W -f '${source:Version}' "libibverbs1:$(dpkg --print-architecture)")
	fetch "$build/rdma-core" "rdma-core $version" unpack_rdma_core "$version"
}
