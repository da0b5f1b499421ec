/* A function with a register window of its own, as compilers describe it. */
/* @modules window */
#include "probes/probe.inc"

	.equ	DW_CFA_GNU_window_save, 0x2d

	begin_probes
	called	window
	function window
	save	%sp, -FRAME, %sp
	row
	cfi	DW_CFA_def_cfa_register, FP, DW_CFA_GNU_window_save, DW_CFA_register, RA, 31, DW_CFA_register, SP, FP
	put_const KEPT, 24
	call_inner window
	ret
	restore
	end_function window
	end_symbol window
	inner	window, 0
	asks	window, cfa-gnu-window-save, integer, "cfa-def-cfa-register,reads-restored-register,default-integer"

	/* The plainest step to a caller like that, for an unwinder that takes no return address from a slot. */
	called	leaf_caller
	function leaf_caller
	save	%sp, -FRAME, %sp
	row
	cfi	DW_CFA_def_cfa_register, FP, DW_CFA_GNU_window_save, DW_CFA_register, RA, 31
	call_to	leaf
	ret
	restore
	end_function leaf_caller
	end_symbol leaf_caller

	function leaf
	add_const SPARE, SP, 0
	open_frame FRAME
	.set	depth, OPEN_CFA
	save_to	SPARE, SP_AT
	row
	cfa_offset depth
	cfi	DW_CFA_nop, DW_CFA_same_value, SP /* false, for the next to replace */
	saved_at SP, SP_AT
	sample_here leaf
	add_const SP, SP, FRAME
	row
	cfa_offset ENTRY_CFA
	return_to_caller
	end_function leaf
	asks_basics leaf, return-saved, 1
	end_probes
