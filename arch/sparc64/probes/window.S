/* A function with a register window of its own, as compilers describe it. */
/* @modules window */
#include "probes/probe.inc"

	.equ	DW_CFA_GNU_window_save, 0x2d

	begin_probes
	called	window
	function window
	save	%sp, -FRAME, %sp
	row
	cfi	DW_CFA_def_cfa_register, FP, DW_CFA_GNU_window_save, DW_CFA_register, RA, 31
	put_const KEPT, 24
	call_inner window
	ret
	restore
	end_function window
	end_symbol window
	inner	window, 0
	asks	window, cfa-gnu-window-save, integer, "cfa-def-cfa-register,reads-restored-register,default-integer"
	end_probes
