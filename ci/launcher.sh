#!/usr/bin/env bash
# launcher.sh ROOT PROGRAM [ARGUMENT...]: prints a script that runs PROGRAM with the loader, the
# libraries and the Python that `archive.sh root` unpacked into ROOT, and then with the machine's.
set -euo pipefail
shopt -s nullglob

root=$1
shift
loaders=("$root"/usr/lib/*-linux-*/ld-*.so.[0-9] "$root"/lib/*-linux-*/ld-*.so.[0-9])
folders=("$root"/lib/*-linux-*/ "$root"/usr/lib/{*-linux-*,*-linux-*/android,*7zip}/)
[ ${#loaders[@]} -gt 0 ] || {
	echo "setup: error: $root has no loader; remove it, and run 'make subjects' again" >&2
	exit 2
}

quote() { printf "'%s' " "${@//\'/\'\\\'\'}"; }

echo '#!/bin/sh'
echo "export $(quote "PYTHONHOME=$root/usr" "PYTHONPATH=$root/usr/lib/python3/dist-packages")"
echo "exec $(quote "${loaders[0]}" --library-path "$(IFS=: && echo "${folders[*]}")" "$@")\"\$@\""
