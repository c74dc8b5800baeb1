#!/busybox sh
# The guest's first process. /job sets the variables, and leaves the environment and the command in "$@".
# If a step fails, the kernel panics and QEMU exits, with the reason on the console.
set -eu
. /job

/busybox mkdir -p /bin /sbin /lib /proc /sys /host /guest
/busybox mount -t proc proc /proc
/busybox --install -s /bin
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
for module in $boot_modules; do insmod "/$module"; done

# Ports to the host, which appear a moment after their driver.
stdout=/dev/vport0p1 stderr=/dev/vport0p2 status=/dev/vport0p3
until [ -e $status ]; do usleep 10000; done
echo booted >$status

share() { # TAG FOLDER OPTIONS
  mkdir -p "$2"
  mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}

# Shows a folder of the host, and keeps changes to it in memory. The link avoids escaping its name.
overlay() { # NAME HOST_FOLDER GUEST_FOLDER
  mkdir -p "/layers/$1/upper" "/layers/$1/work" "/guest$3"
  ln -s "/host$2" "/layers/$1/lower"
  mount -t overlay -o "lowerdir=/layers/$1/lower,upperdir=/layers/$1/upper,workdir=/layers/$1/work" overlay "/guest$3"
}

share host /host ro,cache=loose
mount --bind /host /guest
mkdir /dev/shm /dev/pts /layers
for folder in /proc /sys /dev; do mount --bind $folder /guest$folder; done
for folder in /layers /guest/run /guest/dev/shm; do mount -t tmpfs tmpfs $folder; done
mount -t devpts devpts /guest/dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
overlay tmp /tmp /tmp
overlay cache "$weft_cache" /run/weft/cache
overlay deno "$deno_cache" /run/weft/deno
mkdir /guest/run/weft/home
# Writes reach the host at once, so that they survive Ctrl-C.
share work "/guest$cwd" cache=loose,sync

# The kernel loads other modules, such as nftables' and netem, when they are first used.
ln -s "/host$modules" /lib/modules
ln -s /busybox /sbin/modprobe

# Both ends are in one namespace, as Soft-RoCE works in no other. Each must accept packets from a local address.
echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
chroot /guest "$ip" -batch - <<END
link set lo up
link add veth0 mtu $mtu type veth peer name veth1 mtu $mtu
address add 10.77.0.1/24 dev veth0
address add 10.77.0.2/24 dev veth1
link set veth0 up
link set veth1 up
END
for end in 0 1; do chroot /guest "$rdma" link add rxe$end type rxe netdev veth$end; done

# Pipes stand before the ports, as a port can be opened only once and a command may open /dev/stdout.
mkfifo /stdout /stderr
cat /stdout >$stdout &
cat /stderr >$stderr &
ulimit -l unlimited
ulimit -n 65536
code=0
(
  exec </dev/null >/stdout 2>/stderr
  [ "$errors" = apart ] || exec 2>&1
  exec chroot /guest /usr/bin/env --ignore-environment --chdir="$cwd" -- "$@"
) || code=$?

# Whatever the command left running would hold the pipes open.
found=yes
while [ $found = yes ]; do
  found=no
  for process in /proc/[0-9]*; do
    if [ "$process/root" -ef /guest ] && kill -KILL "${process#/proc/}"; then found=yes; fi
  done
done
wait
sync
echo "exit $code" >$status
poweroff -f
