#!/usr/bin/env bash
# image-root.sh BINARY FOLDER: the container's whole file system, which is the binary, the
# libraries that it loads and the public certificate authorities.
set -euo pipefail
binary=$1 root=$2

install -D --strip "$binary" "$root/usr/bin/podpool"
mapfile -t files < <(ldd "$binary" | grep -o '/[^ ]*')
cp --parents --dereference "${files[@]}" /etc/ssl/certs/ca-certificates.crt "$root"
mkdir -p "$root/usr/lib/ssl"
ln -s /etc/ssl/certs/ca-certificates.crt "$root/usr/lib/ssl/cert.pem"
echo 'podpool:x:65532:65532::/nonexistent:/nonexistent' >"$root/etc/passwd"
echo 'podpool:x:65532:' >"$root/etc/group"

# Each library's licence, and its package record, which is where vulnerability scanners look.
mkdir -p "$root/var/lib/dpkg/status.d"
for package in ca-certificates $(dpkg-query --search "${files[@]/#*\//*-linux-gnu/}" | cut -d: -f1 | sort -u); do
  dpkg-query --status "$package" >"$root/var/lib/dpkg/status.d/$package"
  install -D -m 644 "/usr/share/doc/$package/copyright" "$root/usr/share/doc/$package/copyright"
done
chmod -R a+rX "$root"
