/* GCC's leaves keep integer registers, and sp, in floating-point ones. */
/* @modules kept_in_float */
#include "probes/probe.inc"

#define F0 16

.macro moved_to_float name, column, at
	begin	\name
	ld	%f0, depth+\at(%r15)
	row
	misplace \column
	cfi	DW_CFA_register, \column, F0
	end_sampled \name
.endm

	begin_probes
	moved_to_float kept_in_float, KEPT, KEPT_AT
	probe	reads-scratch-register, kept_in_float, 1, KEPT, rule-register
	moved_to_float sp_in_float, SP, SP_AT
	probe	reads-scratch-register, sp_in_float, 1, , rule-register
	end_probes
