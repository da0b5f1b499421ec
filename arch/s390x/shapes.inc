/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define ARGUMENT 2
#define OLD_SIGRETURN svc 119
#define HIGH_ADDRESS 0x7e1234000000
#define SFRAME_ABI 4
#define SFRAME_FIRST_VERSION 2
#define SFRAME_RA_AT -48
#define SFRAME_CFA_SHIFT 3

.macro load_via to, base
	lg	%r\to, 0(%r\base)
.endm
.macro call_via reg
	basr	%r14, %r\reg
.endm
