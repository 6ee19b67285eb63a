# Runs as root in a new QEMU base. Leaves Debian's kernel and a small initramfs in /tmp/boot.
# The kernel is only unpacked: installing it would bring udev and an initramfs that is slow to boot.
# The argument is the Python code that init starts on the host's stream.
set -eu
mkdir -p /tmp/boot/ramfs/modules /tmp/boot/ramfs/root
cd /tmp/boot
kernel=$(apt-cache depends "linux-image-cloud-$(dpkg --print-architecture)" | grep -o -m1 'linux-image-[0-9].*')
# Newer kernels come in several packages.
parts=$(apt-cache depends "$kernel" | grep -o 'Depends: linux-\(binary\|modules\|base\)-[0-9].*' | cut -d' ' -f2)
apt-get -o APT::Sandbox::User=root download "$kernel" $parts
for package in *.deb; do dpkg -x "$package" unpacked; done
version=$(ls unpacked/usr/lib/modules)
cp "$(find unpacked -type f -name 'vmlinuz*' | head -1)" kernel

ln -s usr/lib unpacked/lib
depmod -b unpacked "$version"
modprobe -d unpacked -S "$version" --show-depends -a virtio_pci virtio_blk virtio_console squashfs >needed
number=10
for module in $(awk '$1 == "insmod" && !seen[$2]++ { print $2 }' needed); do
  busybox xzcat "$module" >"ramfs/modules/$((number += 1)).ko"
done

cp /usr/bin/busybox ramfs/
printf %s "$1" >ramfs/bootstrap
cat >ramfs/init <<'END'
#!/busybox sh
set -e
for module in /modules/*; do /busybox insmod "$module"; done
/busybox mount -t devtmpfs dev /dev
until [ -e /dev/vda ] && [ -e /dev/vport*p1 ]; do /busybox sleep 0.02; done
/busybox mount -t squashfs -o ro /dev/vda /root
/busybox mkdir /dev/shm /dev/pts
/busybox ln -s /proc/self/fd /dev/fd
for stream in 0:in 1:out 2:err; do /busybox ln -s "fd/${stream%:*}" "/dev/std${stream#*:}"; done
/busybox mount -t devpts pts /dev/pts
port=$(echo /dev/vport*p1)
exec <>"$port" >&0
/busybox mount --move /dev /root/dev
/busybox hostname localhost
exec /busybox switch_root /root /usr/bin/python3 -I -S -c "$(/busybox cat /bootstrap)"
END
chmod +x ramfs/init
(cd ramfs && mkdir dev && find . | busybox cpio -o -H newc) >initramfs
echo '127.0.0.1 localhost' >/etc/hosts
