#!/usr/bin/env bash
# Makes the Debian package from a folder that release.sh has staged.
set -euo pipefail
staged=$1 number=$2 arch=$3 out=$4
cd "$(dirname "$0")"

version=${number/-/\~} # so that a release candidate sorts before its release
maintainer=${MAINTAINER:-$(git log -1 --format='%cn <%ce>')}
tree=$staged.deb
doc=$tree/usr/share/doc/tacho

install -D "$staged/tacho" "$tree/usr/bin/tacho"
install -D ../backup.sh "$tree/usr/bin/tacho-backup"
install -Dm644 ../tacho.yaml "$tree/etc/tacho/tacho.yaml"
install -Dm644 ../systemd/tacho.service "$tree/lib/systemd/system/tacho.service"
install -Dm644 lintian-overrides "$tree/usr/share/lintian/overrides/tacho"
install -Dm644 -t "$doc" copyright "$staged"/{README.md,THIRD-PARTY-NOTICES}
install -Dm644 -t "$doc/examples" ../systemd/tacho-purge.* ../prometheus/alerts.yaml
cp -r "$staged/docs" "$staged/proto" "$doc/"
gzip -9n >"$doc/changelog.gz" <<END
tacho ($version) stable; urgency=medium

  * Release $number. The git history lists the changes.

 -- $maintainer  $(date -R -d "@$SOURCE_DATE_EPOCH")
END

size=$(find "$tree" -type f -printf '%s\n' | awk '{ kib += int(($1 + 1023) / 1024) } END { print kib }')
install -D -t "$tree/DEBIAN" postinst prerm postrm
echo /etc/tacho/tacho.yaml >"$tree/DEBIAN/conffiles"
(cd "$tree" && find lib usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
cat >"$tree/DEBIAN/control" <<END
Package: tacho
Version: $version
Architecture: $arch
Maintainer: $maintainer
Installed-Size: $size
Depends: adduser
Recommends: ca-certificates, rsync
Section: net
Priority: optional
Homepage: https://github.com/tacho-telemetry/tacho
Description: telemetry for driver-training simulators
 Tacho records drives from training simulators, scores them, and replays them
 beside their video. This package has the program and a systemd unit. Drives
 are kept in /var/lib/tacho, which stays when the package is removed or purged.
END
dpkg-deb --root-owner-group -Zgzip -z6 --build "$tree" "$out/tacho_${number}_$arch.deb" >/dev/null
