/* A function saves d8 and changes it. */
/* @target aarch64 */
/* @qemu -cpu cortex-a57 */
/* @core gdb */
/* @register d8 */
/* @control-register v8 */
#include "function.inc"

	begin	inner
	stp	x29, x30, [sp, -32]!
	.cfi_def_cfa_offset 32
	.cfi_offset 29, -32
	.cfi_offset 30, -24
	str	d8, [sp, 16]
	.cfi_offset 72, -16
	fmov	d8, 1.0
	bl	stop /* in frame 0 lldb 19 would not use the CFI */
	nop
	end	inner
