# shellcheck shell=bash
# Debian's kernels, unpacked in build/kernels/VERSION, and the version "debug",
# which is built there from Debian's source of 6.12:
#   vmlinux   the image
#   headers   the folder that kbuild runs in
#   release   what uname -r prints
#   lib/modules/RELEASE

# shellcheck source=fetch.sh
. "$(dirname "${BASH_SOURCE[0]}")/fetch.sh"

declare -A kernel_flavour=([6.1]=amd64 [6.12]=6.12-amd64)

# dependency PACKAGE PREFIX: the first dependency whose name starts with PREFIX.
dependency() {
	private_apt cache depends "$1" |
		awk -v prefix="$2" '/Depends:/ && index($2, prefix) == 1 && !found++ { print $2 }
			END { exit !found }'
}

# read_number FILE OFFSET BYTES
read_number() {
	od -An -j "$2" -N "$3" -t "u$3" "$1"
}

# Emulation takes seconds to decompress a bzImage; QEMU can boot the ELF file
# inside it instead. The offsets are those of the x86 boot protocol.
extract_vmlinux() {
	local sectors offset length
	sectors=$(read_number "$1" 0x1f1 1)
	offset=$(read_number "$1" 0x248 4)
	length=$(read_number "$1" 0x24c 4)
	dd if="$1" iflag=skip_bytes,count_bytes bs=1M status=none \
		skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4)) | zstd -dc
}

unpack_kernel() {
	local image release headers common kbuild deb modules

	image=$(dependency "linux-image-${kernel_flavour[$1]}" "linux-image-$1.")
	release=${image#linux-image-}
	headers=linux-headers-$release
	common=$(dependency "$headers" linux-headers-)
	kbuild=$(dependency "$headers" linux-kbuild-)
	private_apt get -qq download "$image" "$headers" "$common" "$kbuild"
	for deb in *.deb; do
		dpkg-deb -x "$deb" tree
	done

	cd tree || exit
	echo "$release" >release
	extract_vmlinux "boot/vmlinuz-$release" >vmlinux
	ln -s "usr/src/$headers" headers
	# The packaged Makefile names the common headers by their installed path.
	echo "include \$(dir \$(realpath \$(lastword \$(MAKEFILE_LIST))))../$common/Makefile" \
		>headers/Makefile
	# What every guest loads is decompressed once, here.
	modules=lib/modules/$release/kernel
	find "$modules"/{drivers/{infiniband,virtio},{fs,net}/9p,fs/{netfs,overlayfs}} \
		-name '*.ko.xz' -exec unxz {} +
	depmod -b . "$release"
	cd ..
}

# unpack_kernel_source [FOLDER]: all of 6.12's source, or one folder of it.
unpack_kernel_source() {
	private_apt get -qq download linux-source-6.12
	dpkg-deb -x linux-source-*.deb source
	tar -xf source/usr/src/linux-source-6.12.tar.xz "linux-source-6.12/${1-}"
	mv "linux-source-6.12/${1-}" tree
}

# After a change of the configuration, make rebuilds only what it must.
build_debug_kernel() {
	local config=$root/scripts/lib/debug-kernel.config dir=$build/kernels/debug stamp
	local make=(make -s -C "$build/kernels/source" O="$dir/headers" -j "$(nproc)")

	stamp=$(sha256sum <"$config")
	if has_stamp "$dir" "$stamp"; then return; fi
	need_packages make gcc-12 flex bison bc libelf-dev
	fetch "$build/kernels/source" "the source of Linux 6.12" unpack_kernel_source
	say "building the debug kernel"
	"${make[@]}" KCONFIG_ALLCONFIG="$config" allnoconfig
	if grep ^CONFIG "$config" | grep -vxFf "$dir/headers/.config" >&2; then
		die "this kernel does not take the options above"
	fi
	"${make[@]}" vmlinux modules
	"${make[@]}" INSTALL_MOD_PATH="$dir" modules_install
	cp "$dir/headers/include/config/kernel.release" "$dir/release"
	cp "$dir/headers/vmlinux" "$dir"
	echo "$stamp" >"$dir/.stamp"
}

fetch_kernel() {
	need_packages kmod xz-utils zstd
	if [[ $1 == debug ]]; then
		locked debug-kernel build_debug_kernel
	else
		[[ ${kernel_flavour[$1]-} ]] || die "no kernel $1: choose 6.1, 6.12 or debug"
		fetch "$build/kernels/$1" "Linux $1" unpack_kernel "$1"
	fi
}

# kbuild VERSION DIR [ARG...]: builds the modules in DIR, without BTF, which needs pahole.
kbuild() {
	need_packages make gcc-12 libelf1
	make -s -C "$build/kernels/$1/headers" -j "$(nproc)" M="$2" \
		CONFIG_DEBUG_INFO_BTF_MODULES= "${@:3}" modules
}
