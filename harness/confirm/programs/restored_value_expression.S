/* r6 has a val_expression rule for a while, and then none. */
/* @target s390x */
/* @register r6 */
/* @unchanged */
#include "function.inc"

	begin	inner
	nopr /* or the assembler would move the rule into the CIE, to which it is then restored */
#ifdef CONTROL
	.cfi_offset 6, -8
#else
	.cfi_escape 0x16, 6, 1, 0x30 /* DW_OP_lit0 */
#endif
	nopr
	.cfi_restore 6
	lghi	%r1, 0
	stg	%r1, 0(%r1)
	end	inner
