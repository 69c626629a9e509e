# shellcheck shell=bash
# The guest's second stage, and its process 1: sets up, runs the command, tears
# down. It leaves /run/guest/status only if all of its own steps succeeded.

set -euo pipefail

declare root cwd kernel bare nic
declare -a command
run=/run/guest
group=/sys/fs/cgroup/command
# shellcheck source=/dev/null
. "$run/job"

export HOME=/root LANG=C.UTF-8
export PATH=$root/build/bin:/usr/sbin:/usr/bin:/sbin:/bin
export RDMAV_DRIVERS=$root/build/lib/libhfi1tid

# The marks tell the host which part of the console to judge.
mark() {
	echo "<4>guest: $1" >/dev/kmsg
}

power_off() {
	set +e
	mark "done"
	dmesg | sed -n '/guest: watching the log/,$p' >"$run/dmesg"
	sync
	echo o >/proc/sysrq-trigger
	sleep 60
}

set_up_system() {
	mkdir -p /lib/modules
	mount --bind "$root/build/kernels/$kernel/lib/modules" /lib/modules
	ulimit -l unlimited
	# Tainted beforehand, the kernel does not warn of an out-of-tree module.
	echo 4096 >/proc/sys/kernel/tainted
	ip link set lo up
}

load_module() {
	local depends

	IFS=, read -ra depends < <(modinfo -F depends "$run/hfi1tid.ko")
	modprobe -a ib_core ib_uverbs rdma_ucm crc32_generic veth "${depends[@]}"
	if grep -qw pclmulqdq /proc/cpuinfo; then modprobe crc32-pclmul; fi
	mark "watching the log"
	insmod "$run/hfi1tid.ko"
}

# add_link DEVICE NETDEV
add_link() {
	# A link-local address follows the carrier, which the kernel reports late.
	until [[ $(ip -6 address show dev "$2" scope link -tentative) ]]; do
		sleep 0.05
	done
	rdma link add "$1" type hfi1tid netdev "$2"
}

add_links() {
	local conf

	for conf in all default; do
		echo 1 >"/proc/sys/net/ipv4/conf/$conf/accept_local"
		echo 0 >"/proc/sys/net/ipv4/conf/$conf/rp_filter"
		echo 0 >"/proc/sys/net/ipv6/conf/$conf/accept_dad"
	done
	ip -batch - <<-EOF
		link add veth0 mtu 1500 type veth peer name veth1 mtu 1500
		address add 192.0.2.1/24 dev veth0
		address add 192.0.2.2/24 dev veth1
		address add 2001:db8::1/64 dev veth0 nodad
		address add 2001:db8::2/64 dev veth1 nodad
		link set veth0 up
		link set veth1 up
	EOF
	add_link hfi1tid0 veth0
	add_link hfi1tid1 veth1
}

add_nic() {
	modprobe virtio_net
	ip -batch - <<-EOF
		address add 203.0.113.1/24 dev eth0
		address add 2001:db8:2::1/64 dev eth0 nodad
		link set eth0 up
	EOF
	add_link hfi1tid2 eth0
}

# The command may have removed any of these already.
remove_module() {
	local device

	for device in hfi1tid{0,1,2}; do
		if [[ -e /sys/class/infiniband/$device ]]; then rdma link delete "$device"; fi
	done
	if [[ -e /sys/module/hfi1tid ]]; then rmmod hfi1tid; fi
}

# Output goes through pipes, since reopening /dev/stdout would truncate a file.
# The control group catches whatever the command leaves running.
run_command() {
	mkdir "$group"
	mkfifo /run/{stdout,stderr}
	cat /run/stdout >>"$run/stdout" &
	cat /run/stderr >>"$run/stderr" &
	(
		echo 0 >"$group/cgroup.procs"
		cd "$cwd"
		exec -- "${command[@]}"
	) >/run/stdout 2>/run/stderr || status=$?
	echo 1 >"$group/cgroup.kill"
	until grep -qx 'populated 0' "$group/cgroup.events"; do
		sleep 0.05
	done
	wait
}

# kmemleak passes over what is younger than 5 s, or has changed since its last scan.
check_for_leaks() {
	local kmemleak=/sys/kernel/debug/kmemleak

	echo scan >"$kmemleak"
	sleep 5
	echo scan >"$kmemleak"
	cat "$kmemleak" >/run/leaks
	cat /run/leaks
	[[ ! -s /run/leaks ]]
}

# Lockdep turns itself off at its first complaint, even one during the boot.
check_lockdep() {
	grep -qE 'debug_locks: +1' /proc/lockdep_stats && return
	echo "guest: lockdep has stopped"
	return 1
}

exec &>>"$run/stderr"
trap power_off EXIT
status=0
set_up_system
if $bare; then
	mark "watching the log"
	run_command
else
	load_module
	add_links
	if $nic; then add_nic; fi
	run_command
	remove_module
fi
if [[ $kernel == debug ]]; then
	check_for_leaks
	check_lockdep
fi
echo "$status" >"$run/status"
