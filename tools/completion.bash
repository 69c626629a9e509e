# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Completion for hfi1tid(1). It needs the bash-completion package.

# _hfi1tid_offer WORD...: others choose some of these, so none is ever expanded.
_hfi1tid_offer() {
	local word

	for word; do
		if [[ $word == "$cur"* ]]; then
			printf -v word %q "$word"
			COMPREPLY+=("$word")
		fi
	done
}

_hfi1tid_offer_files_in() {
	local paths=("$1"/*)

	if [[ -e ${paths[0]} ]]; then _hfi1tid_offer "${paths[@]##*/}"; fi
}

# The subcommand's help is the one list of its options.
_hfi1tid_offer_options() {
	local options

	mapfile -t options < <("${words[0]/#\~/$HOME}" "$@" --help 2>/dev/null |
		grep -oe '--[a-z][a-z-]*' | sort -u)
	_hfi1tid_offer "${options[@]}" --help
}

_hfi1tid_offer_faults() {
	local fault before=${cur%"${cur##*,}"}

	# Readline replaces only what follows the last "=".
	for fault in drop reorder delay seed fail-qp fail-port; do
		if [[ $before$fault == "$cur"* ]]; then COMPREPLY+=("${before##*=}$fault="); fi
	done
	compopt -o nospace 2>/dev/null
}

# Sets "program" to the index in COMP_WORDS of the program to run, if it has begun.
_hfi1tid_find_program() {
	local i=1 joined=false

	while [[ ${COMP_WORDS[i]} != run ]]; do ((i++)); done
	for ((i++; i <= COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		=) joined=true && continue ;;
		--) ((i < COMP_CWORD)) && program=$((i + 1)) && return ;;
		--netdev | --tid-threshold | --pcap | --stats | --trace | --fault) joined=true && continue ;;
		-*) ;;
		*) $joined || { program=$i && return; } ;;
		esac
		joined=false
	done
}

_hfi1tid() {
	local cur prev words cword split command='' program='' i

	_init_completion -s || return
	for ((i = 1; i < cword; i++)); do
		if [[ ${words[i]} != -* ]]; then command=${words[i]} && break; fi
	done
	if [[ $command == run ]]; then _hfi1tid_find_program; fi
	if [[ $program ]]; then
		_command_offset "$program"
		return
	fi

	case $command:$prev:$cur in
	*:--netdev:*) _hfi1tid_offer_files_in /sys/class/net ;;
	run:--pcap:* | run:--stats:* | run:--trace:*) _filedir ;;
	run:--fault:*) _hfi1tid_offer_faults ;;
	*:--tid-threshold:* | *:--interval:* | *:-i:* | *:--count:* | *:-n:*) ;;
	*:*:-*) $split || _hfi1tid_offer_options ${command:+"$command"} ;;
	:* | help:*) _hfi1tid_offer run doctor stat top trace help ;;
	stat:* | top:* | trace:*) _hfi1tid_offer_files_in /sys/class/infiniband ;;
	esac
}

complete -F _hfi1tid hfi1tid
