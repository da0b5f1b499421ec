#!/bin/sh
# Functions, arithmetic, patterns and a trapped signal, without another process.
signals=0
trap 'signals=$((signals + 1))' USR1
digits() {
	case $1 in
	?) total=$((total + 1)) ;;
	*) total=$((total + 1)) && digits "${1%?}" ;;
	esac
}
i=0 total=0
while [ $i -lt 400 ]; do
	i=$((i + 1))
	digits $((i * 7919))
	printf 'w%d-%x\n' $((i % 97)) "$total"
	[ $((i % 10)) != 0 ] || kill -USR1 $$
done
[ $signals = 40 ]
