#!/usr/bin/env bash
# Packs files below NAME/. The same commit gives the same bytes.
#
#   dist.sh NAME.tar.gz             the sources
#   dist.sh NAME.tar.xz FRAMECHECK  the probes of all targets as test vectors, with what reads them
set -euo pipefail

tarball=$(realpath "$1")
name=$(basename "${tarball%.tar.*}")
stage=$tarball.d
compress=(gzip --no-name)

if [ -e .git ]; then
	: "${SOURCE_DATE_EPOCH:=$(git log -1 --format=%ct)}"
else
	: "${SOURCE_DATE_EPOCH:=$(stat -c %Y Makefile)}"
fi

trap 'rm -rf "$tarball.new" "$stage"' EXIT
if [ $# -gt 1 ]; then
	rm -rf "$stage"
	"$2" export --format vectors -o "$stage" corpus/probes
	cp LICENSE docs/{vectors,protocol}.md examples/{run_vectors,frame_pointers}.py "$stage"
	cd "$stage"
	# The files are much alike, and gzip sees too little at once to use that.
	compress=(xz -1 --threads=1)
fi

if [ -e .git ]; then git ls-files -z; else find . -path ./build -prune -o ! -type d -printf '%P\0'; fi |
	LC_ALL=C sort -z |
	tar --create --format=gnu --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX \
		--mtime="@$SOURCE_DATE_EPOCH" --transform="s,^,$name/,S" --null --files-from=- |
	"${compress[@]}" >"$tarball.new"
mv "$tarball.new" "$tarball"
