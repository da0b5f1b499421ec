# Bash completion for framecheck. Commands and options come from --help, so they cannot go stale.

_framecheck_help() {
	ARGP_HELP_FMT=rmargin=2000 LC_ALL=C "$@" --help 2>/dev/null
}

# _framecheck_values OPTION PROGRAM COMMAND: the words that an option's description offers.
_framecheck_values() {
	case $1 in
	--unwinder)
		"$2" doctor 2>/dev/null | grep -oE '\b(reference|libunwind|gdb|elfutils[a-z-]*@[[:alnum:].]+)' | sort -u
		;;
	--format | --layout | --engine | --suite)
		# From "=plugin|gdb", "text (default), json or tap", or "replay: this; malformed: that".
		_framecheck_help "$2" "$3" |
			sed -nE "s/^ +(-., )?$1=([a-z|]+).*/\2/p; s/^ +(-., )?$1=[A-Z]+ +//p" |
			sed -E 's/ \([^)]*\)//g; s/:[^;]*//g; s/[,;|]| or / /g'
		;;
	esac
}

_framecheck() {
	local program=${1/#\~\//$HOME/} word=$2 previous=$3 command=${COMP_WORDS[1]} words='' i
	COMPREPLY=()
	# Bash makes three words of --format=json.
	[[ $word != = ]] || word=
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} != -- ]] || return 0 # the guest's own command line
	done
	if [[ $word == -* ]]; then
		((COMP_CWORD > 1)) || command=
		words=$(_framecheck_help "$program" ${command:+"$command"} | sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p')
	elif ((COMP_CWORD == 1)) || [[ $command == help ]]; then
		words=$(_framecheck_help "$program" | sed -nE '/^Examples/q; s/^  ([a-z][a-z-]*) .*/\1/p')
	else
		words=$(_framecheck_values "$previous" "$program" "$command")
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _framecheck framecheck
