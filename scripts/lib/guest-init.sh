#!/busybox sh
# shellcheck shell=dash
# The guest's first stage: assembles its root from the host's files.

set -e
/busybox mkdir -p /bin /dev /host /changes /view /new
/busybox mount -t devtmpfs dev /dev
exec </dev/null >/dev/console 2>&1
/busybox --install -s /bin
find /modules -type f | sort | xargs -r -n 1 insmod

share() {
	mkdir -p "$2"
	mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}

# The overlay makes room for mount points, and remembers failed look-ups,
# which 9p does not and which are most of a program's start.
share root /host ro,cache=loose
mount -t tmpfs -o mode=755 changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /view
mount --bind /view /new

mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -t cgroup2 cgroup /new/sys/fs/cgroup
mount -t debugfs debug /new/sys/kernel/debug
mount -t tracefs trace /new/sys/kernel/tracing
mount -t devtmpfs dev /new/dev
mkdir /new/dev/pts /new/dev/shm
mount -t devpts pts /new/dev/pts
for folder in tmp run dev/shm; do
	mount -t tmpfs tmp "/new/$folder"
done
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr

# The checkout and the current folder may lie under one of those mounts.
while IFS= read -r folder; do
	if [ ! -d "/new$folder" ]; then
		mkdir -p "/new$folder"
		mount --bind "/view$folder" "/new$folder"
	fi
done </folders

root=$(head -n 1 /folders)
share out "/new$root/build/guest-out" cache=mmap
share run /new/run/guest cache=none
exec switch_root /new /bin/bash "$root/scripts/lib/guest-main.sh"
