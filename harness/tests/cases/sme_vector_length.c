/* aarch64. `inner` enters streaming mode, which changes VG; its caller's CFA is an expression of
 * VG. -DSAVE gives VG a rule, -DWRONG names the wrong slot, and the default has none. */
void outer(void);
#ifdef SAVE
#define RULE ".cfi_offset 46, -8\n"
#define GONE ".cfi_restore 46\n"
#elif defined WRONG
#define RULE ".cfi_offset 46, -16\n"
#define GONE ".cfi_restore 46\n"
#else
#define RULE
#define GONE
#endif
__asm__(".arch armv9-a+sme\n.text\n"
	".type inner,%function\ninner: .cfi_startproc\n cntd x9\n stp xzr,x9,[sp,-16]!\n "
	".cfi_def_cfa_offset 16\n" RULE
	" smstart sm\n nop\n smstop sm\n add sp,sp,16\n .cfi_def_cfa_offset 0\n" GONE
	" ret\n .cfi_endproc\n.size inner,.-inner\n"
	".type outer,%function\nouter: .cfi_startproc\n stp x29,x30,[sp,-16]!\n "
	".cfi_def_cfa_offset 16\n .cfi_offset 29,-16\n .cfi_offset 30,-8\n"
	" addvl sp,sp,-1\n .cfi_escape 0x0f,8,0x8f,16,0x92,46,0,0x38,0x1e,0x22\n bl inner\n addvl "
	"sp,sp,1\n .cfi_def_cfa sp,16\n"
	" ldp x29,x30,[sp],16\n .cfi_def_cfa_offset 0\n .cfi_restore 29\n .cfi_restore 30\n ret\n "
	".cfi_endproc\n.size outer,.-outer\n");
int main(void)
{
	outer();
	return 0;
}
