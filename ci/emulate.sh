#!/usr/bin/env bash
# emulate.sh PROGRAM SCRIPT EMULATOR [ARG...]: writes a script that runs PROGRAM under the emulator.
set -euo pipefail

mkdir -p "$(dirname "$2")"
{
	echo '#!/usr/bin/env bash'
	printf '%q ' exec "${@:3}" "$(realpath "$1")"
	echo '"$@"'
} >"$2"
chmod +x "$2"
