#!/usr/bin/env bash
# debian-root.sh DEBIAN_ARCH DIR PACKAGE...
# Unpacks Debian packages and what they depend on into DIR, for use as a sysroot. Nothing is
# installed, and a private sources list and state folder leave the machine's apt alone.
set -euo pipefail

# The first that has the architecture is used: riscv64 came with trixie.
read -ra suites <<<"${SUITES:-bookworm trixie}"

die() {
	echo "debian-root: $*" >&2
	exit 2
}

[ $# -ge 3 ] || die "usage: $0 DEBIAN_ARCH DIR PACKAGE..."
architecture=$1 root=$(realpath -m "$2")
shift 2
[ ! -e "$root" ] || die "$root exists; remove it to fetch it again"
apt=$root.apt

# shellcheck disable=SC2016 # apt expands the field
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
[ -n "$mirror" ] || die "apt knows no Debian mirror; run 'apt-get update'"

mkdir -p "$apt"/{lists/partial,cache/archives/partial,parts,root/usr/{bin,lib,lib64}}
: >"$apt/status"
options=(-o Dir::Etc::sourcelist="$apt/sources.list" -o Dir::Etc::sourceparts="$apt/parts"
	-o Dir::State::lists="$apt/lists" -o Dir::State::status="$apt/status" -o Dir::Cache="$apt/cache"
	-o Dir::State::extended_states="$apt/extended_states" -o Debug::NoLocking=true
	-o APT::Architecture="$architecture" -o APT::Architectures="$architecture" -o Acquire::Languages=none)
for suite in "${suites[@]}"; do
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$apt/sources.list"
	apt-get "${options[@]}" --error-on=any update >"$apt/log" 2>&1 || die "apt-get update failed; see $apt/log"
	! compgen -G "$apt/lists/*_binary-${architecture}_Packages*" >/dev/null || break
done
apt-get "${options[@]}" install --yes --download-only --no-install-recommends "$@" >>"$apt/log" 2>&1 ||
	die "could not download $* for $architecture; see $apt/log"

for folder in bin lib lib64; do
	ln -sfn "usr/$folder" "$apt/root/$folder"
done
for package in "$apt"/cache/archives/*.deb; do
	dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink --exclude=./usr/share -C "$apt/root"
	dpkg-deb --show "$package"
done >"$apt/root/packages.txt"
# QEMU would follow an absolute link out of the sysroot.
find "$apt/root" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
	ln -sfnr "$apt/root$(readlink "$link")" "$link"
done
mv "$apt/root" "$root"
rm -rf "$apt"
