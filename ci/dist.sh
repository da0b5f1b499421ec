#!/usr/bin/env bash
# dist.sh NAME.tar.gz: packs the sources below NAME/. The same commit gives the same bytes.
set -euo pipefail

tarball=$1
name=$(basename "$tarball" .tar.gz)

if [ -e .git ]; then
	: "${SOURCE_DATE_EPOCH:=$(git log -1 --format=%ct)}"
	list_sources() { git ls-files -z; }
else
	: "${SOURCE_DATE_EPOCH:=$(stat -c %Y Makefile)}"
	list_sources() { find . -path ./build -prune -o ! -type d -printf '%P\0'; }
fi

trap 'rm -f "$tarball.new"' EXIT
list_sources | LC_ALL=C sort -z |
	tar --create --format=gnu --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX \
		--mtime="@$SOURCE_DATE_EPOCH" --transform="s,^,$name/,S" --null --files-from=- |
	gzip --no-name >"$tarball.new"
mv "$tarball.new" "$tarball"
