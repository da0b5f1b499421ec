/* Signed return addresses, and the augmentations that AArch64 adds. */
/* @modules signed signed_with_pc b_key tagged_frame */
/* GNU ld 2.40 indexes no .eh_frame with the newer two, so they replace the older after the link. */
/* @rewrite.signed_with_pc s/\x0c\x1f\x00\x2d/\x0c\x1f\x00\x2c/g */
/* @rewrite.tagged_frame s/zRB/zRG/ */
#include "probes/probe.inc"

	.equ	DW_CFA_AARCH64_negate_ra_state, 0x2d

/* The CPU has no FEAT_PAuth_LR, so `pacm` does nothing, here and in an unwinder that has it. */
.macro signs name, key, first=nop
	called	\name
	function \name
	\first
	paci\key\()sp
	row
	def_cfa	SP, 0
	cfi	DW_CFA_AARCH64_negate_ra_state
	open_frame FRAME
	save_to	RA, RA_AT+FRAME
	hide_frame
	row
	cfa_offset BODY_CFA
	return_at RA_AT
	save_to	OTHER, DECOY_AT
	call_inner \name
	close_frame 0
	auti\key\()sp
	row
	def_cfa	SP, 0
	cfi	DW_CFA_AARCH64_negate_ra_state
	ret
	end_function \name
	end_symbol \name
	inner	\name, 0
.endm

	begin_probes
#if defined(MODULE_signed)
	begin	twice
	misplace_cfa
	cfi	DW_CFA_AARCH64_negate_ra_state, DW_CFA_AARCH64_negate_ra_state
	cfa_offset BODY_CFA
	end_call twice
	asks	twice, cfa-negate-ra-state

	signs	signed, a
	asks	signed, return-signed
#elif defined(MODULE_signed_with_pc)
	signs	with_pc, a, "hint 39"
	asks	with_pc, cfa-negate-ra-state-with-pc
#elif defined(MODULE_b_key)
	cie	letter=0x42
	signs	b_key, b
	asks	b_key, cie-b-key
	cie
	plain	beside
	asks	beside, rare-entry-beside
#else
	cie	letter=0x42
	plain	tagged
	asks	tagged, cie-tagged-frame
#endif
	end_probes
