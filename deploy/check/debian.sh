#!/usr/bin/env bash
# debian.sh PACKAGE VERSION checks the Debian package, and runs the demo from it.
# As root on a machine with no trace of Tacho, it installs the package and takes
# it away again. Anywhere else it only unpacks it.
package=$(realpath "$1") version=$2
# shellcheck source=deploy/check/common.sh
. "$(dirname "$0")/common.sh"

# The maintainer's address is that of whoever made the last commit.
lintian --fail-on error,warning --suppress-tags bogus-mail-host,bogus-mail-host-in-debian-changelog "$package"

if [ "$(id -u)" != 0 ] || getent passwd tacho >/dev/null || getent group tacho >/dev/null ||
  dpkg -s tacho &>/dev/null || [[ -e /var/lib/tacho || -e /etc/tacho || -e /usr/bin/tacho ]]; then
  echo "The package is unpacked, not installed: that needs root, and a machine without Tacho."
  dpkg-deb -x "$package" "$scratch/root"
  check_demo "$scratch/root/usr/bin/tacho" "^tacho $version \(commit "
  exit
fi

uninstall() {
  clean_up
  dpkg --purge tacho &>/dev/null
  rm -rf /var/lib/tacho
  deluser --quiet --system tacho
}
trap uninstall EXIT
dpkg -i "$package"
check_demo /usr/bin/tacho "^tacho $version \(commit "

# The unit's own command, as its user and with the packaged settings.
read -ra command < <(sed -n 's/^ExecStart=//p' /lib/systemd/system/tacho.service)
start listening setpriv --reuid tacho --regid tacho --clear-groups --no-new-privs env -C /var/lib/tacho "${command[@]}"
printf 'time,speed\n0,1\n1,2\n' | /usr/bin/tacho send - --id kept --nats "$nats" --server "$http" --spool "$scratch/spool"
stop
tacho-backup /var/lib/tacho "$scratch/backup"

echo 'timezone: UTC' >>/etc/tacho/tacho.yaml
dpkg -i "$package"
dpkg --remove tacho
expect "the settings, after an upgrade and a removal," '^timezone: UTC' "$(cat /etc/tacho/tacho.yaml)"
dpkg --purge tacho
[[ ! -e /etc/tacho && ! -e /usr/bin/tacho ]] || fail "the purge left the settings or the program"
diff -r "$scratch/backup/sessions/kept" /var/lib/tacho/sessions/kept || fail "the purge harmed a drive"
